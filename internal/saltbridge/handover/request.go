package handover

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/saltbridge/defuse"
	"github.com/natron/natron/internal/saltbridge/netapi"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// request is a call in Salt's terms. Modules and states go through the runner salt.cmd.
type request struct {
	kind    orchestrate.Kind
	name    string
	low     value.Map
	secrets guard.Secrets
}

// Check returns the error for which a call would not be sent.
func Check(kind orchestrate.Kind, name string, args value.List, kwargs value.Map) error {
	_, err := newRequest(kind, name, arguments{args, kwargs}, false)
	return err
}

func newRequest(kind orchestrate.Kind, name string, a arguments, test bool) (r *request, err error) {
	r = &request{kind: kind, name: name}
	r.secrets.Add(a.Args, a.Kwargs)
	c := defuse.Call{Fun: name, Args: a.Args, Kwargs: a.Kwargs}
	switch kind {
	case orchestrate.Wheel:
		r.low = netapi.Lowstate("wheel", name, c.Args, c.Kwargs) // which Salt does not parse
		return r, defuse.Wheel(c)
	case orchestrate.Runner:
		err = defuse.Runner(c)
	case orchestrate.Module:
		c, err = defuse.Module(c)
		c.Fun, c.Args = "salt.cmd", value.Strings(name).Append(c.Args.Items()...)
	case orchestrate.State:
		err = defuse.State(c)
		c = defuse.Call{Fun: "salt.cmd", Args: value.Strings("state.single", name), Kwargs: c.Kwargs}
		if test {
			c.Kwargs = c.Kwargs.With("test", value.Bool(true))
		}
	}
	args := c.Args.Items()
	for i, arg := range args {
		if text, ok := arg.(value.String); ok {
			args[i] = quoted(text.Text())
		}
	}
	r.low = netapi.Lowstate("runner_async", c.Fun, value.NewList(args...), c.Kwargs)
	return r, err
}

// quoted spells a runner's positional argument as YAML, as which Salt reads it. It leaves
// one with a # or a line break unread, so those are escaped too.
func quoted(text string) value.String {
	var b strings.Builder
	b.WriteByte('"')
	for _, r := range text {
		if r > unicode.MaxASCII || !unicode.IsPrint(r) || strings.ContainsRune(`"\#`, r) {
			fmt.Fprintf(&b, `\U%08x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	b.WriteByte('"')
	return value.Str(b.String())
}

// result reads the data of a runner's or a wheel function's ret event.
func (r *request) result(data value.Map) orchestrate.Result {
	returned := value.MapStrings(data.Get("return"), r.secrets.Mark)
	text, isText := returned.(value.String)
	// Salt reports these two as successes.
	failed := data.Get("success") == value.Bool(false) ||
		strings.HasPrefix(text.Text(), "\nPassed invalid arguments: ") || text.Text() == "'"+r.name+"' is not available."
	switch {
	case failed && isText:
		return orchestrate.Result{Verdict: orchestrate.Failed, Comment: value.Concat(value.Str("Salt says: "), text)}
	case r.kind == orchestrate.State:
		return r.stateResult(returned)
	case failed:
		return orchestrate.Result{Verdict: orchestrate.Failed, Value: returned, Comment: value.Str("it failed in Salt")}
	}
	return orchestrate.Return(returned)
}

func (r *request) stateResult(returned value.Value) orchestrate.Result {
	for _, entry := range netapi.Within(returned).All() {
		state := netapi.Within(entry)
		result := orchestrate.Result{Comment: lines(state.Get("comment")), Changes: netapi.Within(state, "changes")}
		switch verdict := state.Get("result"); {
		case strings.HasSuffix(r.name, ".mod_watch") && strings.HasPrefix(result.Comment.Text(), "State '"+r.name+"' was not found"):
			return orchestrate.Result{Comment: value.Str("Nothing had to change, and Salt's state does not answer a watch")}
		case verdict == nil && state.Has("result"):
			result.Verdict = orchestrate.WouldChange
		case !value.Truth(verdict):
			result.Verdict = orchestrate.Failed
		}
		return result
	}
	return orchestrate.Result{Verdict: orchestrate.Failed, Comment: value.Concat(value.Str("Salt says: "), lines(returned))}
}

func lines(v value.Value) value.String {
	var b value.StringBuilder
	for i, item := range callargs.List(v).All() {
		text, err := coerce.Text(item)
		if err != nil {
			text = value.MarkedStr(string(value.JSON(item)), value.Outside)
		}
		if i > 0 {
			b.AddText("\n", 0)
		}
		b.Add(text)
	}
	return b.Build()
}
