package plugins

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

const (
	protocol = value.Int(1)
	// callLimit is how long a function has, unless its description says otherwise.
	callLimit   = time.Minute
	grainsLimit = 10 * time.Second
)

// word is the name of a function or an argument.
var word = lazy.Regexp(`^[A-Za-z_]\w*$`)

// description is what a plugin says of itself.
type description struct {
	functions map[string]function
	order     []string
	wants     wants
}

// wants is what a plugin asks to be given with each call.
type wants struct{ env, pillar, grains bool }

type function struct {
	name, help           string
	params               []orchestrate.Param
	readOnly, idempotent bool
	timeout              time.Duration
	wants                wants
}

// describe asks a plugin for its description, unless it has given one.
func (s *Set) describe(ctx context.Context, p *plugin, limit time.Duration) (*description, error) {
	if d := p.description.Load(); d != nil {
		return d, nil
	}
	var d *description
	err := s.ask(ctx, p, question{words: []string{"describe"}, limit: limit}, func(answer value.Value) (err error) {
		d, err = readDescription(p.kind, answer)
		return err
	})
	if err != nil {
		return nil, err
	}
	p.description.Store(d)
	return d, nil
}

func readDescription(kind orchestrate.Kind, answer value.Value) (*description, error) {
	// A later version may have any keys, so this comes first.
	if m, ok := answer.(value.Map); ok && !value.Equal(m.Get("protocol"), protocol) {
		return nil, fmt.Errorf(`"protocol" is %s, and this natron speaks %d`, value.JSON(m.Get("protocol")), protocol)
	}
	var functions value.Map
	var wanted []string
	if err := (coerce.Keys{"protocol": new(int), "functions": &functions, "wants": &wanted}).Read(answer); err != nil {
		return nil, err
	}
	d := &description{functions: map[string]function{}}
	for _, name := range wanted {
		flag := map[string]*bool{"env": &d.wants.env, "pillar": &d.wants.pillar, "grains": &d.wants.grains}[name]
		if flag == nil {
			return nil, fmt.Errorf("wants: got %q, want env, pillar or grains", name)
		}
		*flag = true
	}
	for k, v := range functions.All() {
		f, err := readFunction(kind, fmt.Sprint(k), v)
		if err != nil {
			return nil, fmt.Errorf("function %q: %w", k, err)
		}
		f.wants = d.wants
		d.functions[f.name], d.order = f, append(d.order, f.name)
	}
	if len(d.order) == 0 {
		return nil, errors.New(`it has no "functions"`)
	}
	return d, nil
}

func readFunction(kind orchestrate.Kind, name string, v value.Value) (function, error) {
	f := function{name: name, timeout: callLimit}
	if kind == grain {
		f.timeout = grainsLimit
	}
	var args value.List
	err := coerce.Keys{"help": &f.help, "args": &args, "read_only": &f.readOnly, "idempotent": &f.idempotent, "timeout": &f.timeout}.Read(v)
	switch {
	case err != nil:
		return f, err
	case !word().MatchString(name):
		return f, errors.New("a name has only letters, digits and _")
	case f.timeout <= 0:
		return f, errors.New("timeout must be more than 0")
	}
	for i, arg := range args.All() {
		p, err := readParam(arg)
		if err == nil && f.takes(p.Name) {
			err = fmt.Errorf("%q is there twice", p.Name)
		}
		if err != nil {
			return f, fmt.Errorf("argument %d: %w", i+1, err)
		}
		f.params = append(f.params, p)
	}
	if kind == orchestrate.State && !f.takes("name") { // which every step passes
		f.params = slices.Insert(f.params, 0, orchestrate.Param{Name: "name", Type: "string", Help: "by default the step's id"})
	}
	return f, nil
}

func (f function) takes(name string) bool {
	return slices.ContainsFunc(f.params, func(p orchestrate.Param) bool { return p.Name == name })
}

func readParam(v value.Value) (orchestrate.Param, error) {
	const types = "string, integer, number, boolean, list, map, any"
	p := orchestrate.Param{Type: "any"}
	err := coerce.Keys{"name": &p.Name, "type": &p.Type, "required": &p.Required, "help": &p.Help}.Read(v)
	switch {
	case err != nil:
	case p.Name == "*":
		p.Type, p.Required = "list", false
	case p.Name == "**":
		p.Type, p.Required = "map", false
	case !word().MatchString(p.Name):
		err = fmt.Errorf("the name is %q; want letters, digits and _, or else * or **", p.Name)
	case !slices.Contains(strings.Split(types, ", "), p.Type):
		err = fmt.Errorf("the type is %q; want one of %s", p.Type, types)
	}
	return p, err
}

// convert gives an argument its declared type.
func convert(typ string, v value.Value) (value.Value, error) {
	switch typ {
	case "string":
		return coerce.Text(v)
	case "integer":
		n, err := coerce.Int(v)
		return value.Int(n), err
	case "number":
		n, err := coerce.Float(v)
		return value.Float(n), err
	case "boolean":
		b, err := coerce.Bool(v)
		return value.Bool(b), err
	case "list":
		return coerce.As[value.List](v)
	case "map":
		return coerce.As[value.Map](v)
	}
	return v, nil
}
