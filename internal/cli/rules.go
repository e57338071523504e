package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/output"
)

func newRules(a *app) *cobra.Command {
	cmd := group(&cobra.Command{Use: "rules", Short: "List, pause and resume rules"})
	cmd.AddCommand(
		&cobra.Command{
			Use: "list", Short: "List the rules that are serving, with what each has done", Args: atMost(0),
			RunE: a.asClient(func(ctx context.Context, s *session, _ []string) error {
				rules, err := s.master.Rules(ctx)
				if err != nil {
					return err
				}
				return s.printRules(rules)
			}),
		},
		newRulesSwitch(a, "pause", "Have a rule pass over its events, until it is resumed", "is paused. Its runs under way go on, and its events are not kept for later"),
		newRulesSwitch(a, "resume", "Have a paused rule act on new events again", "is active"),
	)
	return cmd
}

func newRulesSwitch(a *app, verb, short, done string) *cobra.Command {
	return &cobra.Command{
		Use: verb + " RULE", Short: short, Args: cobra.MatchAll(needs(`the rule, as "natron rules list" calls it`), atMost(1)),
		RunE: a.asClient(func(ctx context.Context, s *session, args []string) error {
			rules, err := s.master.SwitchRule(ctx, verb, args[0])
			switch {
			case err != nil:
				return err
			case !s.forPeople():
				return s.printData(slices.DeleteFunc(rules.Rules, func(r api.Rule) bool { return r.Name != args[0] }))
			}
			return s.say("Rule %s %s.", args[0], done)
		}),
	}
}

func (s *session) printRules(rules api.Rules) error {
	if rules.ReloadError != "" {
		s.note("natron: the rules on disk have faults, so the ones from before still serve:\n%s\n", rules.ReloadError)
	}
	if !s.forPeople() {
		return s.printData(rules.Rules)
	}
	if len(rules.Rules) == 0 {
		return s.say("There are no rules. They go under reactor: in the master's settings.")
	}
	table := output.Table{Headings: []string{"RULE", "ON", "STARTS", "STATE", "SO FAR"}}
	var faults []string
	for _, r := range rules.Rules {
		table.Rows = append(table.Rows, []output.Cell{{Text: r.Name}, {Text: startedBy(r)}, {Text: strings.Join(r.Starts, ", ")}, ruleState(r), {Text: soFar(r)}})
		if r.LastError != "" {
			faults = append(faults, fmt.Sprintf("%s, for event %s: %s", r.Name, r.LastErrorEvent, r.LastError))
		}
	}
	if err := s.printer().PrintTable(s.stdout, table); err != nil || len(faults) == 0 {
		return err
	}
	return s.section("Last errors", strings.Join(faults, "\n"))
}

func startedBy(r api.Rule) string {
	ways := slices.Clone(r.Tags)
	if r.Cron != "" {
		ways = append(ways, fmt.Sprintf("%s (next %s)", r.Cron, localTime(r.NextTick)))
	}
	if len(ways) == 0 {
		return "natron trigger"
	}
	return strings.Join(ways, ", ")
}

func ruleState(r api.Rule) output.Cell {
	cell := output.Cell{Text: "active", Color: output.Green}
	if r.Paused {
		cell = output.Cell{Text: "paused by " + r.PausedBy, Color: output.Yellow}
	}
	for _, held := range []struct {
		n    int
		what string
	}{{r.Running, "running"}, {r.Queued, "queued"}, {r.Debouncing, "debouncing"}, {r.ThrottledKeys, "muted"}} {
		if held.n > 0 {
			cell.Text += fmt.Sprintf(", %d %s", held.n, held.what)
		}
	}
	return cell
}

func soFar(r api.Rule) string {
	var counts []string
	for _, outcome := range slices.Sorted(maps.Keys(r.Outcomes)) {
		counts = append(counts, fmt.Sprintf("%d %s", r.Outcomes[outcome], outcome))
	}
	if len(counts) == 0 {
		return "no events"
	}
	return strings.Join(counts, ", ")
}
