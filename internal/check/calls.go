package check

import (
	"context"
	"slices"
	"strings"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/highstate"
	"github.com/natron/natron/internal/jinja"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/internal/target"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// call is a call of a function, as far as it is known.
type call struct {
	kind   orchestrate.Kind
	fun    string
	args   value.List
	kwargs value.Map
	// open is set if it may have further arguments.
	open bool
	at   path
	// keys leads to the arguments by name.
	keys map[string]path
}

// newCall reads a list of arguments, which stands at a path.
func (d *draft) newCall(at path, items value.Value) call {
	c := call{at: at, keys: map[string]path{}, open: d.hasGaps() || vague(items)}
	list, _ := items.(value.List)
	var kwargs value.MapBuilder
	for i, item := range list.All() {
		m, ok := item.(value.Map)
		if c.open = c.open || vague(item); !ok && item != nil {
			c.args = c.args.Append(item)
		}
		for k, v := range m.All() {
			kwargs.Put(k, v)
			c.keys[textOf(k)] = at.in(value.Int(i), k)
			c.open = c.open || vague(k)
			c.noteNested(c.keys[textOf(k)], k, v)
		}
	}
	c.kwargs = kwargs.Map()
	return c
}

// noteNested finds the arguments under kwarg and args.
func (c *call) noteNested(at path, key, v value.Value) {
	if name := textOf(key); name != "kwarg" && name != "args" {
		return
	}
	c.open = c.open || vague(v)
	for i, item := range callargs.List(v).All() {
		m, _ := item.(value.Map)
		for k := range m.All() {
			if _, taken := c.keys[textOf(k)]; !taken && isMap(v) {
				c.keys[textOf(k)] = at.in(k)
			} else if !taken {
				c.keys[textOf(k)] = at.in(value.Int(i), k)
			}
		}
	}
}

// where returns the path to an argument, or else to the call.
func (c call) where(key string) path {
	if at, ok := c.keys[key]; ok {
		return at
	}
	return c.at
}

// forward returns the call that c makes in turn.
func (c call) forward(kind orchestrate.Kind, fun string, args value.List, kwargs value.Map) call {
	c.kind, c.fun, c.args, c.kwargs = kind, fun, args, kwargs
	c.open = c.open || slices.ContainsFunc(args.Items(), vague)
	return c
}

// checkCall checks that the function exists and takes its arguments, and likewise what it calls.
func (d *draft) checkCall(ctx context.Context, c call) {
	if c.fun == "" || jinja.Vague(c.fun) || strings.Contains(c.fun, "$[[") {
		return
	}
	f, lack := d.functions.lookup(d.at(c.at), c.kind, c.fun)
	if d.findings = append(d.findings, lack...); lack == nil {
		d.findings = append(d.findings, d.functions.staysHere(d.at(c.at), f)...)
		d.checkArguments(c, f)
		d.follow(ctx, c, f.Name)
	}
}

func (d *draft) checkArguments(c call, f orchestrate.Function) {
	var names []string
	if c.kind == orchestrate.State {
		names = append(highstate.Globals(), "name", "saltenv")
		if c.kwargs.Has("unless") || c.kwargs.Has("onlyif") {
			names = append(names, "cwd", "root", "runas", "env", "prepend_path", "umask", "timeout", "success_retcodes", "shell")
		}
	}
	for i, p := range f.Params() {
		own := append([]string{p.Name}, p.Aliases...)
		given := i < c.args.Len() || slices.ContainsFunc(own, c.kwargs.Has) || slices.Contains(names, p.Name)
		if names = append(names, own...); p.Required && !given && !c.open {
			d.notef(c.at, Argument, "%s needs the argument %q", c.fun, p.Name)
		}
	}
	others := c.kwargs.Without(names...)
	for k := range others.All() {
		switch key := textOf(k); {
		case slices.Contains(f.Unsupported, key):
			lack := Lack{Group: "Arguments", Name: key + " of " + c.fun}
			d.findings = append(d.findings, lackingf(d.at(c.where(key)), lack, "%s: natron does not support Salt's argument %q", c.fun, key))
		case !slices.Contains(names, "**") && !vague(k):
			d.notef(c.where(key), Argument, "%s has no argument %q%s", c.fun, k, suggest.Hint(key, names))
		}
	}
	// Further arguments are a template's variables, or another function's arguments.
	if slices.Contains(names, "**") && !c.kwargs.Has("template") && !strings.HasPrefix(c.fun, "module.") {
		d.checkSpelling(c, c.fun, others.Without(f.Unsupported...), names)
	}
}

// checkSpelling finds the near misses among the keys of a call that takes any.
func (d *draft) checkSpelling(c call, fun string, given value.Map, names []string) {
	const shortest = 5 // a shorter word is near to too many others
	for k := range given.Without(names...).All() {
		key := textOf(k)
		if meant := suggest.Nearest(key, names); meant != "" && len(key) >= shortest && meant[0] == key[0] {
			d.notef(c.where(key), Argument, "%s has no argument %q; closest is %q", fun, key, meant)
		}
	}
}

// follow checks what a function's arguments name: other functions, files and minions.
func (d *draft) follow(ctx context.Context, c call, fun string) {
	switch string(c.kind) + " " + fun {
	case "state salt.function":
		d.checkTarget(c, c.kwargs)
		args, kwargs, _, _ := callargs.Take(c.kwargs.Without("args"))
		d.checkCall(ctx, c.named(orchestrate.Module, "name", args, kwargs))
	case "state salt.runner", "state salt.wheel":
		args, kwargs, rest, _ := callargs.Take(c.kwargs.Without(append(highstate.Globals(), "name", "asynchronous", "full_return")...))
		d.checkCall(ctx, c.named(orchestrate.Kind(strings.TrimPrefix(fun, "salt.")), "name", args, rest.Merge(kwargs)))
	case "state module.run", "state module.wait":
		d.followModules(ctx, c)
	case "state salt.state":
		d.checkTarget(c, c.kwargs)
		d.needSLS(ctx, c.where("sls"), c.kwargs.Get("saltenv"), c.kwargs.Get("sls"))
	case "state natron.rollout":
		d.checkTarget(c, c.kwargs)
		d.needSLS(ctx, c.where("orchestrate"), c.kwargs.Get("saltenv"), c.kwargs.Get("orchestrate"))
	case "runner state.orchestrate", "module state.apply", "module state.sls":
		d.needSLS(ctx, c.where("mods"), c.kwargs.Get("saltenv"), c.argument(0, "mods"))
	case "runner salt.cmd":
		d.checkName(ctx, c, orchestrate.Module, c.argument(0, "fun"))
	case "runner salt.execute":
		d.checkName(ctx, c, orchestrate.Module, c.argument(1, "fun"))
	case "module state.single":
		d.checkName(ctx, c, orchestrate.State, c.argument(0, "fun"))
	}
}

func (c call) argument(i int, name string) value.Value {
	if i < c.args.Len() {
		return c.args.At(i)
	}
	return c.kwargs.Get(name)
}

// named returns the call of the function that one of c's arguments names.
func (c call) named(kind orchestrate.Kind, key string, args value.List, kwargs value.Map) call {
	inner := c.forward(kind, textOf(c.kwargs.Get(key)), args, kwargs)
	inner.at = c.where(key)
	inner.open = inner.open || strings.Contains(c.kwargs.String(), "$[[")
	return inner
}

// checkName checks only that a function exists.
func (d *draft) checkName(ctx context.Context, c call, kind orchestrate.Kind, name value.Value) {
	c.open = true
	d.checkCall(ctx, c.forward(kind, textOf(name), value.List{}, value.Map{}))
}

// followModules reads both forms of module.run: functions as keys, or one as the name.
func (d *draft) followModules(ctx context.Context, c call) {
	keyed := c.open
	for k, v := range c.kwargs.All() {
		if fun := textOf(k); strings.Contains(fun, ".") {
			keyed = true
			inner := d.newCall(c.where(fun), v)
			inner.open = inner.open || isMap(v)
			d.checkCall(ctx, inner.forward(orchestrate.Module, fun, inner.args, inner.kwargs))
		}
	}
	if !keyed || c.open && c.keys["name"] != nil && strings.Contains(textOf(c.kwargs.Get("name")), ".") {
		c.at = c.where("name")
		d.checkName(ctx, c, orchestrate.Module, c.kwargs.Get("name"))
	}
}

func (d *draft) checkTarget(c call, keys value.Map) {
	kind := textOf(keys.Get("tgt_type")) + textOf(keys.Get("expr_form"))
	written := value.NewList(keys.Get("tgt"), value.Str(kind)).String()
	if keys.Has("tgt_type") && keys.Has("expr_form") || keys.Get("tgt") == nil || c.open || strings.Contains(written, "$[[") || jinja.Vague(kind) {
		return
	}
	nodegroups, _ := d.opts.Get("nodegroups").(value.Map)
	_, err := target.Parse(keys.Get("tgt"), kind, nodegroups)
	switch {
	case err == nil:
	case kind != "" && !slices.Contains(target.Kinds(), kind):
		d.notef(c.where("tgt_type"), Argument, "%v", err)
	case !jinja.Vague(written) && !keys.Has("delimiter") && !d.needsSettings(err):
		d.notef(c.where("tgt"), Argument, "%v", err)
	}
}
