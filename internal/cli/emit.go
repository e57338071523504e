package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/eventtag"
	"github.com/natron/natron/internal/ingest"
	"github.com/natron/natron/internal/output"
	"github.com/natron/natron/value"
)

func newEmit(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "emit TAG [JSON | KEY=VALUE... | -]",
		Short: "Send an event",
		Long: `Send an event, and print its id once it is on disk. Rules match its tag. Its data is a
JSON object, KEY=VALUE pairs, or with - a JSON object from standard input.`,
		Example: `  natron emit app/deployed app=shop version=3
  natron emit app/deployed '{"app": "shop"}' --wait`,
		Args: needs("the event's tag, such as app/deployed"),
	}
	wait := cmd.Flags().BoolP("wait", "w", false, "show what the rules make of it, follow the runs, and exit as they did")
	cmd.RunE = a.asClient(func(ctx context.Context, s *session, args []string) error {
		data, err := a.eventData(ctx, args[1:])
		if err = errors.Join(eventtag.Check(args[0]), err); err != nil {
			return usageError{err}
		}
		id, err := s.master.Emit(ctx, args[0], data)
		switch {
		case err != nil:
			return err
		case *wait:
			return s.await(ctx, id)
		}
		return s.printID(id)
	})
	return cmd
}

// eventData lays each word's data over that of the words before it.
func (a *app) eventData(ctx context.Context, words []string) (value.Map, error) {
	var data value.Map
	for _, word := range words {
		var more value.Map
		var err error
		switch _, named := callargs.Keywords(value.Strings(word)); {
		case named.Len() > 0:
			more = named
		case word == "-":
			if word, err = a.readInput(ctx); err == nil {
				more, err = parseObject(word)
			}
		case strings.HasPrefix(strings.TrimSpace(word), "{"):
			more, err = parseObject(word)
		case opensWithKey(word):
			key, text, _ := strings.Cut(word, "=")
			more = value.NewMap(value.F(key, value.Str(text)))
		default:
			err = fmt.Errorf("the data %q is neither a JSON object nor KEY=VALUE", strings.TrimSpace(word))
		}
		if err != nil {
			return value.Map{}, err
		}
		data = data.Merge(more)
	}
	return data, nil
}

// opensWithKey finds a KEY=VALUE of several lines, which elsewhere would be a script.
func opensWithKey(word string) bool {
	first, _, _ := strings.Cut(word, "\n")
	_, named := callargs.Keywords(value.Strings(first))
	return named.Len() > 0
}

// parseObject reads JSON, or YAML in braces as other arguments are.
func parseObject(text string) (value.Map, error) {
	parsed, err := value.ParseJSON(text, 0)
	if err != nil {
		if data, ok := callargs.ParseValue(strings.TrimSpace(text)).(value.Map); ok {
			return data, nil
		}
		return value.Map{}, fmt.Errorf("the data is not JSON: %w", err)
	}
	data, ok := parsed.(value.Map)
	if !ok {
		return value.Map{}, fmt.Errorf("the data is %s, and must be an object", value.TypeName(parsed))
	}
	return data, nil
}

func (a *app) readInput(ctx context.Context) (string, error) {
	text, err := interruptibly(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(a.stdin, ingest.MaxBody+1)) })
	if len(text) > ingest.MaxBody {
		return "", fmt.Errorf("the data is larger than the limit of %d MiB", ingest.MaxBody>>20)
	}
	return text, err
}

// await shows what becomes of an event.
func (s *session) await(ctx context.Context, id string) error {
	if s.forPeople() {
		if err := s.printID(id); err != nil {
			return err
		}
	}
	event, err := s.master.Decided(ctx, id)
	if err == nil && s.forPeople() {
		err = s.printReactions(event)
	}
	if err != nil {
		return err
	}
	runs, err := s.followAll(ctx, event.Reactions)
	if err == nil && !s.forPeople() {
		err = s.printData(struct {
			api.EventDetail
			Runs []api.Run `json:"runs"`
		}{event, runs})
	}
	if err != nil {
		return err
	}
	return errors.Join(s.ruleVerdict(event), s.verdict(runs...))
}

// followAll follows the runs one after another. They are all under way meanwhile.
func (s *session) followAll(ctx context.Context, reactions []api.Reaction) ([]api.Run, error) {
	runs := []api.Run{}
	for _, reaction := range reactions {
		for _, id := range reaction.Runs {
			if s.forPeople() {
				if err := s.rows(nil, []output.Cell{{Text: fmt.Sprintf("Run %s, from rule %s", id, reaction.Rule), Color: output.Cyan}}); err != nil {
					return nil, err
				}
			}
			run, err := s.follow(ctx, id)
			if err != nil {
				return nil, err
			}
			runs = append(runs, run)
		}
	}
	return runs, nil
}

// ruleVerdict is nil unless a rule could not do what it was meant to.
func (s *session) ruleVerdict(event api.EventDetail) (err error) {
	if len(event.Reactions) == 0 && !s.forPeople() {
		s.note("natron: %s", noRule(event.Tag))
	}
	for _, reaction := range event.Reactions {
		if reaction.Outcome.Faulty() {
			s.note("natron: rule %s: %s\nSee it again with:  %s", reaction.Rule, reaction.Outcome, s.spell("events", event.ID))
			err = exit(exitFailure)
		}
	}
	return err
}
