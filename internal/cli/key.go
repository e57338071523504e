package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/output"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// keyAction is a word of `natron key`, and two of Salt's flags: one that takes a
// match, and its capital for all keys.
type keyAction struct{ word, letter, help, helpAll string }

func keyActions() []keyAction {
	return []keyAction{
		{"list", "l", "list the keys in a `STATE`: accepted, unaccepted, rejected, denied or all", "list all keys"},
		{"accept", "a", "accept the pending keys that match `GLOB`", "accept all pending keys"},
		{"reject", "r", "reject the pending keys that match `GLOB`", "reject all pending keys"},
		{"delete", "d", "delete the keys that match `GLOB`", "delete all keys"},
		{"finger", "f", "print the fingerprints of the keys that match `GLOB`", "print all fingerprints, and the master's"},
		{"print", "p", "print the public keys that match `GLOB`", "print all public keys"},
	}
}

// keyRequest is what a command line asks of the keys.
type keyRequest struct {
	word, match string
	yes         bool
	include     struct{ all, accepted, rejected, denied bool }
}

func newKey(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "key [list [STATE] | accept|reject|delete|finger|print GLOB]",
		Short: "List, accept, reject and delete minions' keys",
		Long: `A minion can do nothing until its key is accepted, and is cut off when that key is
rejected or deleted. GLOB matches ids, and commas separate several. Salt's flags do
the same as the words.`,
		Example: `  natron key
  natron key finger web1
  natron key accept 'web*'
  natron key -d web1 -y`,
		Args: atMost(2),
	}
	var r keyRequest
	set := cmd.Flags()
	set.SortFlags = false
	for _, action := range keyActions() {
		cmd.ValidArgs = append(cmd.ValidArgs, action.word)
		set.FuncP(action.word, action.letter, action.help, func(match string) error { return r.choose(action.word, match) })
		set.BoolFuncP(action.word+"-all", strings.ToUpper(action.letter), action.helpAll, func(given string) error {
			if given != "true" {
				return errors.New("it takes no value")
			}
			return r.choose(action.word, "*")
		})
	}
	set.BoolVarP(&r.yes, "yes", "y", false, "change keys without asking")
	set.BoolVar(&r.include.all, "include-all", false, "accept or reject keys in any state")
	set.BoolVar(&r.include.accepted, "include-accepted", false, "also reject accepted keys")
	set.BoolVar(&r.include.rejected, "include-rejected", false, "also accept rejected keys")
	set.BoolVar(&r.include.denied, "include-denied", false, "also accept or reject denied keys; an accepted one replaces its id's key")
	// This hides the common flag, whose -l is taken here.
	a.declareLogLevel(set, "")
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if err := r.readWords(args, cmd.ValidArgs); err != nil {
			return usageError{err}
		}
		return nil
	}
	cmd.RunE = a.asClient(func(ctx context.Context, s *session, _ []string) error {
		if slices.Contains([]string{"accept", "reject", "delete"}, r.word) {
			return s.changeKeys(ctx, r)
		}
		return s.showKeys(ctx, r)
	})
	return cmd
}

func (r *keyRequest) choose(word, match string) error {
	switch {
	case r.word != "":
		return fmt.Errorf("%s is asked for already; do one thing at a time, with commas between ids", r.word)
	case strings.TrimSpace(match) == "":
		return fmt.Errorf("name the keys to %s", word)
	}
	r.word, r.match = word, strings.TrimSpace(match)
	return nil
}

func (r *keyRequest) readWords(args, words []string) error {
	switch {
	case len(args) == 0 && r.word == "", slices.Equal(args, []string{"list"}):
		return r.choose("list", "*")
	case len(args) == 0:
		return nil
	case r.word == "finger" && r.match == "*" && slices.Equal(args, []string{"master"}):
		return nil // Salt's manual says `salt-key -F master`
	case r.word != "":
		return fmt.Errorf("the argument %q is one too many; quote a glob, so that the shell leaves it alone", args[0])
	case !slices.Contains(words, args[0]):
		return fmt.Errorf("unknown command %q%s", args[0], suggest.Hint(args[0], words))
	}
	return r.choose(args[0], strings.Join(args[1:], ""))
}

func (s *session) showKeys(ctx context.Context, r keyRequest) error {
	if r.word == "list" && r.match == "*" {
		r.match = "all"
	}
	found, err := s.wheel(ctx, "key."+r.word, value.F("match", value.Str(r.match)))
	switch {
	case err != nil:
		return err
	case r.word == "list":
		found = found.Without("local")
	case found.Len() == 0:
		return fmt.Errorf("no key matches %q", r.match)
	}
	return s.print(found, output.Key)
}

// wheel runs a wheel function that returns a map.
func (s *session) wheel(ctx context.Context, fun string, kwargs ...value.Field) (value.Map, error) {
	id, err := s.master.Submit(ctx, api.Request{Kind: orchestrate.Wheel, Fun: fun, Kwargs: value.NewMap(kwargs...)})
	if err != nil {
		return value.Map{}, err
	}
	run, err := s.master.FollowRun(ctx, id, client.Watcher{})
	if err != nil {
		return value.Map{}, err
	}
	if run.Status != orchestrate.StatusSucceeded {
		return value.Map{}, fmt.Errorf("%v", cmp.Or[value.Value](run.Return.Value, value.Str("run "+id+" "+string(run.Status))))
	}
	return coerce.As[value.Map](run.Return.Value)
}
