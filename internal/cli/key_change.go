package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/output"
	"github.com/natron/natron/value"
)

// Salt's names for the lists of keys.
const (
	acceptedKeys = "minions"
	pendingKeys  = "minions_pre"
	rejectedKeys = "minions_rejected"
	deniedKeys   = "minions_denied"
)

// keyChange says how accept, reject or delete is put to the master and to the reader.
type keyChange struct {
	participle string
	// from are the lists that keys are taken from, and to is where they go.
	from []string
	to   string
	// kwargs are the include_ arguments that let the master take from those lists.
	kwargs []value.Field
}

func (r keyRequest) change() keyChange {
	if r.word == "delete" {
		return keyChange{participle: "deleted", from: []string{acceptedKeys, pendingKeys, rejectedKeys, deniedKeys}}
	}
	c := keyChange{participle: r.word + "ed", from: []string{pendingKeys}}
	include := func(list, argument string, asked bool) {
		if asked || r.include.all {
			c.from, c.kwargs = append(c.from, list), append(c.kwargs, value.F(argument, value.Bool(true)))
		}
	}
	if r.word == "accept" {
		c.to = acceptedKeys
		include(rejectedKeys, "include_rejected", r.include.rejected)
	} else {
		c.to = rejectedKeys
		include(acceptedKeys, "include_accepted", r.include.accepted)
	}
	include(deniedKeys, "include_denied", r.include.denied)
	return c
}

// changeKeys changes the keys that it has shown, and none that has come since.
func (s *session) changeKeys(ctx context.Context, r keyRequest) error {
	found, err := s.wheel(ctx, "key.name_match", value.F("match", value.Str(r.match)))
	if err != nil {
		return err
	}
	c := r.change()
	var chosen value.Map
	for _, list := range c.from {
		if found.Has(list) {
			chosen = chosen.With(list, found.Get(list))
		}
	}
	switch {
	case found.Len() == 0:
		return fmt.Errorf("no key matches %q", r.match)
	case chosen.Len() == 0 && found.Without(c.to).Len() == 0:
		return fmt.Errorf("every key that matches %q is %s already", r.match, c.participle)
	case chosen.Len() == 0:
		return fmt.Errorf("no pending key matches %q; to %s others, see the --include flags", r.match, r.word)
	}
	if err := s.confirmKeys(ctx, r, c, chosen); err != nil {
		return err
	}
	after, err := s.wheel(ctx, "key."+r.word+"_dict", append(c.kwargs, value.F("match", chosen))...)
	if err != nil {
		return err
	}
	return s.reportKeys(c, chosen, after)
}

func (s *session) confirmKeys(ctx context.Context, r keyRequest, c keyChange, chosen value.Map) error {
	to, p := s.stdout, s.printer()
	if !s.keysForPeople() {
		if r.yes {
			return nil
		}
		to = s.stderr
	}
	p.Format = output.Key
	if err := errors.Join(writeLines(to, "", "The following keys are going to be "+c.participle+":"), p.Print(to, chosen)); err != nil || r.yes {
		return err
	}
	if _, ok := terminal(s.stdin); !ok {
		return errors.New("no key was changed, as there is no terminal to ask on; add -y to go ahead")
	}
	if !s.ask(ctx, "Proceed?", r.word != "delete") {
		return errors.New("no key was changed")
	}
	return nil
}

// ask reads yes or no. An empty line gives the usual answer, and no line gives no.
func (a *app) ask(ctx context.Context, question string, usual bool) bool {
	hint := "[N/y]"
	if usual {
		hint = "[n/Y]"
	}
	fmt.Fprintf(a.stderr, "%s %s ", question, hint)
	line, err := interruptibly(ctx, func() ([]byte, error) { return bufio.NewReader(a.stdin).ReadBytes('\n') })
	line = strings.ToLower(strings.TrimSpace(line))
	return err == nil && (line == "y" || line == "yes" || line == "" && usual)
}

// reportKeys says what became of the chosen keys. For a program it prints where
// they now are, or where they were if they have been deleted.
func (s *session) reportKeys(c keyChange, chosen, after value.Map) error {
	ids := keyIDs(chosen, c.from...)
	changed, shown := ids, chosen
	if c.to != "" {
		changed, shown = keyIDs(after, c.to), after
	}
	if !s.keysForPeople() {
		if err := s.print(shown, output.Key); err != nil {
			return err
		}
	} else {
		for _, id := range changed {
			if err := s.say("Key for minion %s %s.", id, c.participle); err != nil {
				return err
			}
		}
	}
	if len(changed) < len(ids) {
		return fmt.Errorf("only %d of %d keys were %s, as someone else has changed the rest", len(changed), len(ids), c.participle)
	}
	return nil
}

func (a *app) keysForPeople() bool { return a.forPeople() || a.format == output.Key }

// keyIDs returns the ids in some of the lists, sorted and each once.
func keyIDs(keys value.Map, lists ...string) []string {
	var ids []string
	for _, list := range lists {
		more, _ := coerce.Strings(keys.Get(list)) // a list that is not there has none
		ids = append(ids, more...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
