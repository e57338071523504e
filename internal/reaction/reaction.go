// Package reaction reads Salt's reaction files, once they are rendered.
package reaction

import (
	"errors"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// Client is where a reaction's function runs.
type Client string

// The clients are Salt's. Its "cmd" is an older name for Local.
const (
	Local  Client = "local"  // on the minions of a target
	Runner Client = "runner" // on the master
	Wheel  Client = "wheel"  // on the master, to manage it
	Caller Client = "caller" // a module function, on the master itself
)

// Reaction is one entry of a rendered reaction file: a call to start a run with.
type Reaction struct {
	ID     string
	Client Client
	Fun    string
	Args   value.List
	Kwargs value.Map
	// Job has the keys of a Local reaction that are not the function's: tgt,
	// tgt_type, batch and so on.
	Job value.Map
}

// Read reads a rendered reaction file, which errors call path. An entry at
// fault is left out and named in the error; the others are still returned.
func Read(path string, doc *renderers.Document) ([]Reaction, error) {
	entries, ok := doc.Value.(value.Map)
	if !ok && doc.Value != nil {
		_, line := doc.Origin()
		return nil, fmt.Errorf("%s:%d: a reaction file is a map of ids; got %s", path, max(line, 1), value.TypeName(doc.Value))
	}
	var reactions []Reaction
	var errs []error
	for id, body := range entries.All() {
		calls, err := declarations(body)
		for name, args := range calls.All() {
			reaction, fault := parseReaction(name, args)
			if reaction.ID, err = fmt.Sprint(id), errors.Join(err, fault); fault == nil {
				reactions = append(reactions, reaction)
			}
		}
		if err != nil {
			_, line := doc.Origin(id)
			errs = append(errs, fmt.Errorf("%s:%d: reaction %q: %w", path, line, fmt.Sprint(id), err))
		}
	}
	return reactions, errors.Join(errs...)
}

// declarations returns an entry as a map from function to arguments.
func declarations(body value.Value) (value.Map, error) {
	switch body := body.(type) {
	case value.Map:
		return body, nil
	case value.String:
		var b value.MapBuilder
		b.Put(body, nil)
		return b.Map(), nil
	}
	return value.Map{}, fmt.Errorf("got %s, want a function with its arguments, such as runner.state.orchestrate", value.TypeName(body))
}

func parseReaction(key, args value.Value) (Reaction, error) {
	list, ok := args.(value.List)
	if !ok && args != nil {
		return Reaction{}, fmt.Errorf("the arguments of %s are %s; write each as a list item, `- name: value`", key, value.TypeName(args))
	}
	words, keys, err := callargs.Split(list)
	if err != nil {
		return Reaction{}, err
	}
	client, fun, err := parseName(key, words)
	if err != nil {
		return Reaction{}, err
	}
	r := Reaction{Client: client, Fun: fun}
	var own value.Map
	if r.Args, r.Kwargs, own, err = callargs.Take(keys); err != nil {
		return Reaction{}, err
	}
	if client != Local {
		r.Kwargs = own.Merge(r.Kwargs)
		return r, nil
	}
	if r.Job = own; !own.Has("tgt") {
		return Reaction{}, errors.New("a local reaction needs tgt, the minions to run on")
	}
	return r, nil
}

// parseName reads "client.module.function". As in an SLS file, its end may
// instead be a bare item among the arguments.
func parseName(key value.Value, bare value.List) (Client, string, error) {
	text, _ := coerce.Text(key)
	if bare.Len() == 1 && strings.Count(text.Text(), ".") < 2 {
		end, _ := coerce.Text(bare.At(0))
		text = value.Concat(text, value.Str("."), end)
	} else if bare.Len() > 0 {
		return "", "", fmt.Errorf("the argument %s has no name; put positional arguments in a list under arg", value.JSON(bare.At(0)))
	}
	name, err := guard.Function(text)
	if err != nil {
		return "", "", err
	}
	client, fun, _ := strings.Cut(name, ".")
	switch Client(client) {
	case "cmd":
		client = string(Local)
	case Local, Runner, Wheel, Caller:
	default:
		clients := []string{"local", "runner", "wheel", "caller"}
		return "", "", fmt.Errorf("%q does not start with one of %s%s", name, strings.Join(clients, ", "), suggest.Hint(client, clients))
	}
	if !strings.Contains(fun, ".") {
		return "", "", fmt.Errorf("%q names no function: write CLIENT.MODULE.FUNCTION, such as local.cmd.run", name)
	}
	return Client(client), fun, nil
}
