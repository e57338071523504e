package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/master"
	"github.com/natron/natron/internal/output"
	"github.com/natron/natron/internal/replay"
	"github.com/natron/natron/internal/ruletest"
	"github.com/natron/natron/internal/sim"
	"github.com/natron/natron/value"
)

func newTest(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test [PATH...]",
		Short: "Test rules and runbooks, without a master and without effects",
		Long: `Run the tests in tests/*.yaml and *.test.yaml, below the settings or the given paths.
Time is simulated, and steps are not performed. A test looks like this:

  - name: a push to main deploys
    given:
      - webhook: deploy
        post: {branch: main, version: v2}
    expect:
      runs:
        - {rule: deploy, pillar: {version: v2}, status: succeeded}

The exit code is 1 if a test fails, or if there are none.`,
		Example: `  natron test
  natron test tests/deploy.yaml --junit report.xml`,
	}
	junit := cmd.Flags().String("junit", "", "also write the results to `FILE`, as JUnit XML")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		results, err := a.runTests(cmd.Context(), paths)
		if err == nil && *junit != "" {
			err = writeJUnit(*junit, results)
		}
		if err == nil {
			err = a.printResults(results)
		}
		if err == nil && slices.ContainsFunc(results, func(r ruletest.Result) bool { return !r.Passed }) {
			return exit(exitFailure)
		}
		return err
	}
	return cmd
}

// site reads the settings and the rules as they are on disk.
func (a *app) site() (site sim.Site, err error) {
	if site.Settings, err = config.LoadMaster(a.dir("master")); err == nil {
		site.Rules, err = master.Rules(site.Settings)
	}
	return site, err
}

func (a *app) runTests(ctx context.Context, paths []string) ([]ruletest.Result, error) {
	site, err := a.site()
	if err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		paths = []string{a.dir("master")}
	}
	files, err := ruletest.Find(paths...)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("no tests in %s; they go in tests/*.yaml or *.test.yaml", strings.Join(paths, ", "))
	}
	return ruletest.RunFiles(ctx, site, files)
}

func writeJUnit(path string, results []ruletest.Result) error {
	text, err := ruletest.JUnit(results)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o666)
}

func (a *app) printResults(results []ruletest.Result) error {
	if !a.forPeople() {
		return a.printData(results)
	}
	failed := 0
	for _, r := range results {
		verdict := output.Cell{Text: "ok  ", Color: output.Green}
		if !r.Passed {
			verdict, failed = output.Cell{Text: "FAIL", Color: output.Red}, failed+1
		}
		err := a.rows([]output.Cell{verdict, {Text: r.File + ": " + r.Name}})
		if err == nil && !r.Passed {
			err = writeLines(a.stdout, "      ", r.Report())
		}
		if err != nil {
			return err
		}
	}
	return a.say("\n%d passed, %d failed", len(results)-failed, failed)
}

// printAsTest prints a test that expects what happened to a stored event.
func (s *session) printAsTest(ctx context.Context, id string) error {
	site, err := s.site()
	if err != nil {
		return err
	}
	event, err := s.master.Event(ctx, id)
	if err != nil {
		return s.ifMissing(err, "events", "--since", "1h")
	}
	past, err := readPast(ctx, s.master, site.Settings, event.Time.Add(-replay.Lead(site.Rules)))
	if err != nil {
		return err
	}
	if past.Event(id) == nil {
		return fmt.Errorf("the log no longer has all that became of event %s", id)
	}
	written, err := ruletest.FromEvent(ctx, site, past.Trace, past.Event(id))
	if err != nil {
		return err
	}
	if written.Masked {
		s.note("Secrets are masked in the test, as %s.", value.Mask)
	}
	if written.Fails != "" {
		s.note("The test does not pass under today's files:\n%s", written.Fails)
	}
	return s.say("%s", strings.TrimSuffix(written.Text, "\n"))
}
