package plugins

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// call has a plugin do one of its functions.
func (s *Set) call(ctx context.Context, p *plugin, f function, in orchestrate.Context, given value.Map) (result orchestrate.Result, err error) {
	args, err := f.arguments(given)
	if err != nil {
		return result, err
	}
	q := question{words: []string{"call", f.name}, limit: f.timeout, given: given, body: value.NewMap(
		value.F("function", value.Str(f.name)), value.F("args", args), value.F("test", value.Bool(in.Test)),
	)}
	if f.wants.pillar {
		q.body = q.body.With("pillar", in.Pillar)
	}
	if f.wants.grains {
		q.body = q.body.With("grains", in.Grains)
	}
	if f.wants.env {
		if q.env, err = variables(args, in.Test); err != nil {
			return result, err
		}
	}
	err = s.ask(ctx, p, q, func(answer value.Value) (err error) {
		result, err = readResult(answer, in.Test)
		return err
	})
	if result.Verdict == orchestrate.Failed && result.Comment.Len() == 0 {
		result.Comment = value.Str(p.source.Name + " gave no reason for its failure")
	}
	return result, err
}

// arguments gives each its type, and puts the further named ones among the others.
func (f function) arguments(given value.Map) (value.Map, error) {
	further, _ := given.Get("**").(value.Map)
	var args value.MapBuilder
	for _, p := range f.params {
		if p.Name == "**" || !given.Has(p.Name) {
			continue
		}
		v, err := convert(p.Type, given.Get(p.Name))
		if err != nil {
			return value.Map{}, fmt.Errorf("argument %q: %w", p.Name, err)
		}
		args.Set(p.Name, v)
	}
	return args.Map().Merge(further.Without("*")), nil
}

// variables spares a shell script the parsing of JSON.
func variables(args value.Map, test bool) ([]string, error) {
	const longest = 100 << 10 // Linux takes 128 KiB, with the name
	env := []string{fmt.Sprint(testVariable, test)}
	for k, v := range revealed(args).(value.Map).All() {
		text, name := string(value.JSON(v)), fmt.Sprint(k)
		if s, ok := v.(value.String); ok {
			text = s.Text()
		}
		switch {
		case !word().MatchString(name):
		case len(text) > longest || strings.Contains(text, "\x00"):
			return nil, fmt.Errorf("argument %q does not fit a variable, which holds %d KiB and no NUL byte", name, longest>>10)
		default:
			env = append(env, argPrefix+name+"="+text)
		}
	}
	return env, nil
}

func revealed(v value.Value) value.Value { return value.Unmarked(v, value.Secret) }

func readResult(answer value.Value, test bool) (orchestrate.Result, error) {
	var r orchestrate.Result
	var verdict value.Value
	m, _ := answer.(value.Map)
	if err := (coerce.Keys{"result": &verdict, "return": &r.Value, "comment": &r.Comment, "changes": &r.Changes}).Read(answer); err != nil {
		return orchestrate.Result{}, err
	}
	switch ok, isBool := verdict.(value.Bool); {
	case !m.Has("result"):
		return orchestrate.Result{}, errors.New(`it has no "result"`)
	case isBool && !bool(ok):
		r.Verdict = orchestrate.Failed
	case test && (verdict == nil || isBool && r.Changes.Len() > 0):
		r.Verdict = orchestrate.WouldChange
	case !isBool:
		return orchestrate.Result{}, fmt.Errorf(`"result" is %s; want true or false, or null in a test`, value.TypeName(verdict))
	}
	return r, nil
}
