package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

func newTrigger(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trigger RULE [PARAM=VALUE...]",
		Short: "Start a rule by hand",
		Long: `Start a rule by hand, and print the id of the event that does so. Its parameters are
checked first, and its controls apply: it fails if they do not let a run start.`,
		Example: "  natron trigger patch group=db --wait",
		Args:    needs(`the rule, as "natron rules list" calls it`),
	}
	wait := cmd.Flags().BoolP("wait", "w", false, "follow the runs, and exit as they did")
	cmd.RunE = a.asClient(func(ctx context.Context, s *session, args []string) error {
		// Values go as typed, since only the rule knows whether 1.10 is a number.
		var params value.MapBuilder
		for _, word := range args[1:] {
			name, text, ok := strings.Cut(word, "=")
			if _, twice := params.Lookup(value.Str(name)); !ok || twice {
				return usageError{fmt.Errorf("%q is not PARAM=VALUE, with each parameter given once", word)}
			}
			params.Set(name, value.Str(text))
		}
		id, err := s.master.Trigger(ctx, args[0], params.Map())
		if err != nil {
			return err
		}
		if *wait {
			err = s.await(ctx, id)
		} else {
			err = s.printID(id)
		}
		if err != nil {
			return err
		}
		return s.triggered(ctx, id, args[0])
	})
	return cmd
}

// triggered says what the rule made of its trigger, and fails if that was to pass it over.
func (s *session) triggered(ctx context.Context, id, rule string) error {
	event, err := s.master.Seen(ctx, id)
	for _, r := range event.Reactions {
		switch {
		case r.Rule != rule:
		case r.Outcome != "" && r.Outcome != reactor.Ran:
			s.note("natron: rule %s started no run: %s: %s", rule, r.Outcome, r.Detail)
			return exit(exitFailure)
		case len(r.Runs) > 0:
			s.note("See its run with:  %s", s.spell("runs", "show", r.Runs[0]))
		}
	}
	return err
}
