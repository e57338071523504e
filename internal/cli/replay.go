package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/output"
	"github.com/natron/natron/internal/pack"
	"github.com/natron/natron/internal/replay"
	"github.com/natron/natron/internal/seal"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/reactor"
)

// exitDiffers is for a replay that worked, and found differences.
const exitDiffers = 2

func newReplay(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay [GLOB]",
		Short: "Show what stored events would do under today's files",
		Long: `Run stored events through the files on disk, at their original times and without
effects, and show how the outcome would differ from what happened. A glob picks events
by tag. To try an edit, make it in a copy of the settings, and name that with -c.

The exit code is 0 if nothing differs, 2 if something does, and 1 for an error.`,
		Example: `  natron replay --since 24h
  natron replay --since 7d --rule deploy -c ./draft --from /etc/natron`,
		Args: atMost(1),
	}
	filter := replay.Filter{Since: time.Now().Add(-24 * time.Hour)}
	cmd.Flags().Func("since", "replay from this `TIME`: an age such as 90s, 1h or 2d, or a date and time (default 24h)", into(&filter.Since, parseSince))
	cmd.Flags().StringVar(&filter.Rule, "rule", "", "compare only the rule of this `NAME`")
	limit := cmd.Flags().Uint32("limit", 0, "compare only the newest `N` events")
	from := cmd.Flags().String("from", "", "the `DIR` of the running master's settings, if those of -c lead to another")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if filter.Limit = int(*limit); len(args) > 0 {
			filter.Tag = args[0]
		}
		report, err := a.replay(cmd.Context(), cmp.Or(*from, a.dir("master")), filter)
		if errors.Is(err, client.ErrNoMaster) && *from == "" {
			a.note("If these settings are a copy, name the running master's with --from DIR.")
		}
		if err == nil {
			err = a.printReplay(report)
		}
		if err == nil && len(report.Differences) > 0 {
			return exit(exitDiffers)
		}
		return err
	}
	return cmd
}

func (a *app) replay(ctx context.Context, from string, filter replay.Filter) (*replay.Report, error) {
	if err := a.onlyHere("replay"); err != nil {
		return nil, err
	}
	site, err := a.site()
	if err != nil {
		return nil, err
	}
	live, err := config.LoadMaster(from)
	if err != nil {
		return nil, err
	}
	site.Settings.RootDir = live.RootDir // which has the key to the secrets in pillar
	past, err := readPast(ctx, client.New(client.Config{Socket: live.Socket(), Patience: a.patience}), live, filter.Since.Add(-replay.Lead(site.Rules)))
	if err != nil {
		return nil, err
	}
	if known := knownRules(site.Rules, past); filter.Rule != "" && !slices.Contains(known, filter.Rule) {
		return nil, fmt.Errorf("there is no rule called %q%s", filter.Rule, suggest.Hint(filter.Rule, known))
	}
	if len(site.Settings.ExtPillar) > 0 {
		a.note("External pillar is not asked: the master's pillar is taken as the runs had it.")
	}
	return replay.Run(ctx, site, past, filter)
}

// knownRules lists today's rules, and those that have had a say in the past.
func knownRules(rules *reactor.Rules, past *replay.Past) []string {
	names := past.Rules()
	for _, rule := range rules.All() {
		names = append(names, rule.Label())
	}
	return names
}

// readPast reads a master's log from a time on, and opens its secrets with the master's key.
func readPast(ctx context.Context, master *client.Client, settings *config.Master, since time.Time) (*replay.Past, error) {
	var codec pack.Codec
	past := replay.NewPast(time.Now())
	return past, master.ReadLog(ctx, since, func(packed []byte) (err error) {
		if codec.Seal == nil {
			path := filepath.Join(settings.PKIDir(), "secrets.key")
			if _, err = os.Stat(path); err == nil { // or else a new key would be made
				codec.Seal, err = seal.Open(path)
			}
			if err != nil {
				return err
			}
		}
		var records []core.Record
		if err := codec.Unmarshal(packed, &records); err != nil {
			return fmt.Errorf("read the master's log: %w", err)
		}
		for _, record := range records {
			past.Add(record)
		}
		return nil
	})
}

func (a *app) printReplay(report *replay.Report) error {
	switch {
	case !a.forPeople():
		return a.printData(report)
	case len(report.Differences) == 0:
		return a.say("No difference in %d replayed events.", report.Events)
	}
	// A storm of events that differ in one way is shown once.
	var firsts []replay.Difference
	count := map[string]int{}
	key := func(d replay.Difference) string { return fmt.Sprint(d.Changes, d.Needs) }
	for _, d := range report.Differences {
		if count[key(d)]++; count[key(d)] == 1 {
			firsts = append(firsts, d)
		}
	}
	for _, d := range firsts {
		for _, line := range diffLines(d, count[key(d)]-1) {
			if err := a.rows([]output.Cell{line}); err != nil {
				return err
			}
		}
	}
	return a.say("%d of %d replayed events would go otherwise, or cannot be told.", len(report.Differences), report.Events)
}

func diffLines(d replay.Difference, alike int) []output.Cell {
	heading := fmt.Sprintf("%s  %s  %s", localTime(d.Time), d.Event, d.Tag)
	if alike > 0 {
		heading += fmt.Sprintf("  (and %d more like it)", alike)
	}
	lines := []output.Cell{{Text: heading, Color: output.Cyan}}
	if d.Needs != "" {
		lines = append(lines, output.Cell{Text: "? a template calls " + d.Needs + ", which a replay cannot", Color: output.Yellow})
	}
	var last string
	for _, c := range d.Changes {
		place := "  rule " + c.Rule
		if c.Run != "" {
			place += ", run of " + c.Run
		}
		if c.Step != "" {
			place += ", step " + c.Step
		}
		if place != last {
			lines, last = append(lines, output.Cell{Text: place}), place
		}
		if c.Was != "" {
			lines = append(lines, output.Cell{Text: "-   " + c.What + ": " + strings.ReplaceAll(c.Was, "\n", "; "), Color: output.Red})
		}
		if c.Now != "" {
			lines = append(lines, output.Cell{Text: "+   " + c.What + ": " + strings.ReplaceAll(c.Now, "\n", "; "), Color: output.Green})
		}
	}
	return append(lines, output.Cell{})
}
