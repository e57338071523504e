// Package defuse prepares the arguments of a call that leaves for Salt, where marks are lost.
//
// Outside text is put where Salt takes it as data. Where Salt has no such place, the call is refused.
package defuse

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/value"
)

// Call is a function with its arguments.
type Call struct {
	Fun    string
	Args   value.List
	Kwargs value.Map
}

// keyword is what Salt takes for a named argument among the positional ones.
var keyword = regexp.MustCompile(`^[\pL_][\pL\pN_.-]*=([^=\n][^\n]*)?\n?$`)

// Module prepares a call of a module function.
func Module(c Call) (Call, error) {
	var err error
	family, _, _ := strings.Cut(c.Fun, ".")
	switch {
	case !c.holdsOutside():
	case family == "cmd":
		c, err = command(c)
	case family == "state":
		err = c.checkStateRun()
	case family == "file" || family == "cp":
		err = c.checkPaths()
	}
	return c, cmp.Or(err, c.checkTemplate(), c.checkPositional())
}

// Runner prepares a call of a runner or wheel function.
func Runner(c Call) (Call, error) {
	// These pass their arguments on to a module function, out of sight of the checks here.
	if slices.Contains([]string{"salt.cmd", "salt.execute", "state.single", "state.orchestrate_single", "state.high", "state.orchestrate_high"}, c.Fun) {
		return c, cmp.Or(c.refuseOutside("would be passed on by "+c.Fun), c.checkPositional())
	}
	return c, c.checkPositional()
}

// State checks the arguments of a state function.
func State(c Call) error {
	if family, _, _ := strings.Cut(c.Fun, "."); family == "cmd" || family == "module" {
		return c.refuseOutside("would be run by Salt's state " + c.Fun)
	}
	var err error
	for _, hook := range []string{"unless", "onlyif", "check_cmd"} {
		err = cmp.Or(err, refuseIn(c.Kwargs.Get(hook), "would be run by Salt as "+hook))
	}
	if strings.HasPrefix(c.Fun, "file.") {
		err = cmp.Or(err, c.checkPaths())
	}
	return cmp.Or(err, c.checkTemplate(), eachString(c.all(), func(s value.String) error {
		if guard.IsOutside(s) && strings.HasPrefix(s.Text(), "__slot__:") {
			return guard.Refuse(s, "would be run by Salt as a slot")
		}
		return nil
	}))
}

func (c Call) all() value.List { return c.Args.Append(c.Kwargs) }

func (c Call) holdsOutside() bool { return value.Marks(c.all())&value.Outside != 0 }

func (c Call) argument(i int, name string) value.Value {
	if i < c.Args.Len() {
		return c.Args.At(i)
	}
	return c.Kwargs.Get(name)
}

// refuseOutside allows outside text only in the named arguments.
func (c Call) refuseOutside(deed string, allowed ...string) error {
	return refuseIn(c.Args.Append(c.Kwargs.Without(allowed...)), deed)
}

func refuseIn(v value.Value, deed string) error {
	return eachString(v, func(s value.String) error {
		_, err := guard.Trusted(s, deed)
		return err
	})
}

func eachString(v value.Value, check func(value.String) error) (err error) {
	value.MapStrings(v, func(s value.String) value.String {
		if err == nil {
			err = check(s)
		}
		return s
	})
	return err
}

func (c Call) checkPositional() error {
	for i, arg := range c.Args.All() {
		if s, ok := arg.(value.String); ok && guard.IsOutside(s) && keyword.MatchString(s.Text()) {
			return fmt.Errorf("give argument %d of %s by name: %w", i+1, c.Fun, guard.Refuse(s, "would be split by Salt into a key=value argument"))
		}
		if m, _ := arg.(value.Map); m.Has("__kwarg__") && value.Marks(m)&value.Outside != 0 {
			return errors.New("outside text with the key __kwarg__ would be taken by Salt for named arguments")
		}
	}
	return nil
}

// checkTemplate leaves outside text a template's variables.
func (c Call) checkTemplate() error {
	if !value.Truth(c.Kwargs.Get("template")) {
		return nil
	}
	return c.refuseOutside("would be rendered by Salt as a template", "context", "defaults", "env", "stdin", "pillar")
}

func (c Call) checkPaths() error {
	paths := []value.Value{c.argument(0, "path")}
	if slices.Contains([]string{"file.copy", "file.move", "file.rename", "file.link", "file.symlink"}, c.Fun) || strings.HasPrefix(c.Fun, "cp.") {
		paths = append(paths, c.argument(1, "dst"))
	}
	for _, name := range []string{"name", "src", "dst", "dest", "source", "target"} {
		paths = append(paths, c.Kwargs.Get(name))
	}
	return eachString(value.NewList(paths...), checkPath)
}

func checkPath(s value.String) error {
	_, err := guard.Path(s)
	return err
}

func (c Call) checkStateRun() error {
	switch c.Fun {
	case "state.single":
		fun, _ := c.argument(0, "fun").(value.String)
		name, err := guard.Function(fun)
		return cmp.Or(err, State(Call{Fun: name, Kwargs: c.Kwargs.Without("fun", "pillar").With("name", c.argument(1, "name"))}))
	case "state.high", "state.low", "state.template", "state.template_str":
		return c.refuseOutside("would be taken by Salt for states", "pillar")
	}
	names := c.Args.Append(c.Kwargs.Get("mods"), c.Kwargs.Get("topfn"), c.Kwargs.Get("saltenv"), c.Kwargs.Get("pillarenv"))
	return eachString(names, func(s value.String) error {
		_, err := guard.Pattern(s, "*?[,")
		return cmp.Or(err, checkPath(s))
	})
}
