package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/output"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

var eventID = lazy.Regexp(`^e\d[0-9a-z]{14}$`)

func newEvents(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events [GLOB | ID]",
		Short: "Follow events, list past ones, or see what the rules made of one",
		Long: `Show events as they arrive, until Ctrl-C. A glob picks them by tag, and its * crosses
slashes. With --since, --until or --limit, list past ones instead, the oldest first.

Given an event's id, show that event and what each rule made of it.`,
		Example: `  natron events 'salt/netapi/hook/*'
  natron events --since 1h
  natron events e1k7w2m9qd4h03ab`,
		Args: atMost(1),
	}
	var filter client.EventFilter
	declareWindow(cmd, &filter.Window, "list only the newest `N`")
	cmd.Flags().StringVar(&filter.Rule, "rule", "", "only events whose tag the rule with this `NAME` matched")
	follow := cmd.Flags().BoolP("follow", "f", false, "after listing past events, follow new ones")
	cmd.MarkFlagsMutuallyExclusive("until", "follow")
	asTest := cmd.Flags().String("as-test", "", "print a test for natron test that expects what happened to the event of this `ID`")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *asTest != "" {
			return a.onlyHere("events --as-test")
		}
		return nil
	}
	cmd.RunE = a.asClient(func(ctx context.Context, s *session, args []string) error {
		if *asTest != "" {
			return s.printAsTest(ctx, *asTest)
		}
		if len(args) > 0 {
			filter.Tag = args[0]
		}
		switch past := cmd.Flags().Changed("since") || cmd.Flags().Changed("until") || cmd.Flags().Changed("limit"); {
		case eventID().MatchString(filter.Tag):
			return s.showEvent(ctx, filter.Tag)
		case past && !*follow:
			return s.listEvents(ctx, filter)
		}
		return s.followEvents(ctx, filter)
	})
	return cmd
}

func (s *session) listEvents(ctx context.Context, filter client.EventFilter) error {
	events, err := s.master.Events(ctx, filter)
	switch {
	case err != nil:
		return err
	case !s.forPeople():
		return s.printData(events)
	case len(events) == 0:
		s.note("No events. Send one with:  %s", s.spell("emit", "TAG"))
	}
	for _, event := range events {
		if err := s.printEvent(event); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) followEvents(ctx context.Context, filter client.EventFilter) error {
	if s.width() > 0 {
		s.note("Following events; Ctrl-C stops. For past ones, add --since 1h.")
	}
	s.indent = -1
	err := s.master.FollowEvents(ctx, filter, s.printEvent)
	if ctx.Err() != nil {
		return nil // a signal is the only way to end this
	}
	return err
}

// printEvent writes one event of many: for people, on a line that fits the terminal.
func (s *session) printEvent(e api.Event) error {
	if s.format == output.YAML {
		return s.printData([]api.Event{e}) // so that all of them make one list
	}
	if !s.forPeople() {
		return s.printData(e)
	}
	data := []rune(output.Escape(string(value.JSON(e.Data))))
	if room := max(s.width()-len(time.DateTime)-len(e.ID)-len(e.Tag)-6, 20); s.width() > 0 && len(data) > room {
		data = append(data[:room-1], '…')
	}
	return s.rows([]output.Cell{{Text: localTime(e.Time)}, {Text: e.ID}, {Text: e.Tag, Color: output.Cyan}, {Text: string(data)}})
}

func (s *session) showEvent(ctx context.Context, id string) error {
	event, err := s.master.Event(ctx, id)
	if err != nil {
		return s.ifMissing(err, "events", "--since", "1h")
	}
	if !s.forPeople() {
		return s.printData(event)
	}
	source := event.Source
	if event.Run != "" {
		source = "run " + event.Run
	}
	if err := s.rows(field("Event", event.ID), field("Tag", event.Tag), field("Time", localTime(event.Time)), field("From", source)); err != nil {
		return err
	}
	if err := s.section("Data", asYAML(event.Data)); err != nil {
		return err
	}
	if err := s.rows(nil); err != nil {
		return err
	}
	return s.printReactions(event)
}

// printReactions says what each rule made of an event.
func (s *session) printReactions(event api.EventDetail) error {
	for _, r := range event.Reactions {
		name := "Rule " + r.Rule
		if r.File != "" {
			name += " (" + r.File + ")"
		}
		if err := s.rows([]output.Cell{{Text: name + ":", Color: output.Cyan}, outcome(r)}); err != nil {
			return err
		}
		if r.Detail == "" {
			continue
		}
		if err := writeLines(s.stdout, "  ", r.Detail); err != nil {
			return err
		}
	}
	switch {
	case len(event.Reactions) > 0:
		return nil
	case !event.Decided:
		return s.say("The rules have not seen this event yet.")
	}
	return s.say("%s", noRule(event.Tag))
}

func noRule(tag string) string {
	return fmt.Sprintf("No rule matches the tag %s, so nothing ran. Rules go under reactor: in the master's settings.", tag)
}

func outcome(r api.Reaction) output.Cell {
	started := "started " + strings.Join(r.Runs, ", ")
	switch {
	case r.Outcome == "":
		return output.Cell{Text: "under way", Color: output.Yellow}
	case r.Outcome.Faulty() && len(r.Runs) > 0:
		return output.Cell{Text: fmt.Sprintf("%s, but %s", r.Outcome, started), Color: output.Red}
	case r.Outcome.Faulty():
		return output.Cell{Text: string(r.Outcome), Color: output.Red}
	case r.Outcome != reactor.Ran:
		return output.Cell{Text: string(r.Outcome), Color: output.Yellow}
	case len(r.Runs) == 0:
		return output.Cell{Text: "ran, and the file asked for nothing", Color: output.Yellow}
	}
	return output.Cell{Text: started, Color: output.Green}
}
