package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/check"
	"github.com/natron/natron/internal/master"
)

func newCheck(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "check [PATH...]",
		Short: "Find the faults in settings, rules and SLS files",
		Long: `Find every fault in the settings, the rules and the SLS files, and list what they
use of Salt that natron lacks. It needs no master, and runs nothing.

Given files or folders, it checks those alone. The exit code is 1 for any finding
but a warning or an ignored setting.`,
		Example: `  natron check -c /etc/salt
  natron check reactor/ orch/deploy.sls --out=json`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			report, err := check.Run(cmd.Context(), a.checkOptions(paths))
			if err != nil {
				return err
			}
			shortenPaths(report.Findings)
			if a.forPeople() {
				err = a.say("%s", describeReport(report))
			} else {
				err = a.printData(append([]check.Finding{}, report.Findings...))
			}
			if err == nil && report.Failed() {
				return exit(exitFailure)
			}
			return err
		},
	}
}

func (a *app) checkOptions(paths []string) check.Options {
	o := check.Options{Dir: a.configDir, Paths: paths, Rules: master.Rules}
	switch {
	case len(paths) == 0:
		if o.Dir = a.dir("master"); a.dir("minion") == "." || a.dir("relay") == "." {
			o.Dir = "."
		}
	case len(paths) > 1 || o.Dir != "":
	case check.HoldsSettings(paths[0]):
		o.Dir, o.Paths = paths[0], nil
	case filepath.Base(paths[0]) == "master" || filepath.Base(paths[0]) == "minion":
		if info, err := os.Stat(paths[0]); err == nil && !info.IsDir() {
			o.Dir, o.Paths = filepath.Dir(paths[0]), nil
		}
	}
	return o
}

// shortenPaths names the files below the current directory from there.
func shortenPaths(findings []check.Finding) {
	if here, err := os.Getwd(); err == nil && here != "/" {
		for i := range findings {
			findings[i].File = strings.TrimPrefix(findings[i].File, here+"/")
		}
	}
}

func describeReport(report check.Report) string {
	var b strings.Builder
	var faults, warnings, missing int
	for _, f := range report.Findings {
		switch f.Kind {
		case check.Missing:
			missing++
			continue
		case check.Ignored, check.Bridged:
			continue
		case check.Warning:
			warnings++
		default:
			faults++
		}
		fmt.Fprintf(&b, "%s: %s: %s\n", f.Where(), f.Kind, f.Message)
	}
	fmt.Fprintf(&b, "Checked %s: %s, %s", counted(report.Files, "file"), counted(faults, "fault"), counted(warnings, "warning"))
	if missing > 0 {
		fmt.Fprintf(&b, ", %s of what natron lacks", counted(missing, "use"))
	}
	b.WriteString(".")
	group := ""
	for _, usage := range report.Migration() {
		if group == "" {
			b.WriteString("\n\nMigration report: what these files use that natron lacks or ignores")
		}
		if usage.Group != group {
			group = usage.Group
			fmt.Fprintf(&b, "\n\n%s:", group)
		}
		b.WriteString(describeUsage(usage))
	}
	return b.String()
}

func describeUsage(usage check.Usage) string {
	const mostPlaces = 5
	text := fmt.Sprintf("\n  %s (%s)", usage.Name, counted(len(usage.Uses), "use"))
	if usage.Closest != "" {
		text += fmt.Sprintf("; closest is %q", usage.Closest)
	}
	for i, use := range usage.Uses {
		if i == mostPlaces {
			return text + fmt.Sprintf("\n    and %d more, which --out=json lists", len(usage.Uses)-i)
		}
		text += "\n    " + use.Where()
	}
	return text
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
