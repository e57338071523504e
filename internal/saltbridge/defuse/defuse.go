// Package defuse prepares the arguments of a call that leaves for Salt, where marks are lost.
//
// Outside text is put where Salt takes it as data. Where Salt has no such place, the call is refused.
package defuse

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/target"
	"github.com/natron/natron/value"
)

// Call is a function with its arguments.
type Call struct {
	Fun    string
	Args   value.List
	Kwargs value.Map
}

// keyword is what Salt takes for a named argument among the positional ones.
var keyword = lazy.Regexp(`^[\pL\p{Nl}\p{No}_][\pL\pN_.-]*=([^=\n][^\n]*)?\n?$`)

// These functions of Salt's take their arguments for code, a template, a file to write or another call, out of sight of the checks here.
const (
	modulesThatRun = "saltutil.runner saltutil.wheel saltutil.cmd* publish.* mine.send mine.update schedule.add schedule.modify " +
		"beacons.add beacons.modify reactor.add test.try_ state.pkg state.orch* slsutil.renderer jinja.* cp.get_template " +
		"file.apply_template_on_contents file.manage_file file.get_managed file.check_managed* file.sed file.psed " +
		"at.at cron.set_* cron.write_* chroot.* nagios.* container_resource.run docker.call docker.run* docker.retcode docker.script* " +
		"lxc.run* lxc.retcode nspawn.run* nspawn.retcode"
	runnersThatRun = "salt.* state.single state.orchestrate_single state.high state.orchestrate_high survey.* ssh.cmd " +
		"queue.insert_runner reactor.add manage.bootstrap*"
	wheelsThatRun = "config.apply config.update_config file_roots.write pillar_roots.write key.gen_keys key.gen_signature"
	statesThatRun = "cmd.* module.* salt.* loop.* at.present cron.present cron.file schedule.present beacon.present mine.present docker_container.run"
)

func (c Call) isOneOf(globs string) bool {
	return slices.ContainsFunc(strings.Fields(globs), func(pattern string) bool { return glob.Match(pattern, c.Fun) })
}

// Module prepares a call of a module function.
func Module(c Call) (Call, error) {
	var err error
	switch {
	case !c.holdsOutside():
		return c, nil
	case c.isOneOf("cmd.*"):
		c, err = command(c)
	case c.isOneOf("state.*"):
		err = c.checkStateRun()
	case c.isOneOf("file.* cp.*"):
		err = c.checkPaths()
	}
	return c, cmp.Or(err, c.check(modulesThatRun), c.checkPositional())
}

// Runner checks the arguments of a runner.
func Runner(c Call) error { return cmp.Or(c.check(runnersThatRun), c.checkPositional()) }

// Wheel checks the arguments of a wheel function.
func Wheel(c Call) error {
	return cmp.Or(c.check(wheelsThatRun), eachString(c.all(), func(s value.String) error {
		if c.isOneOf("key.*") {
			return checkName(s) // a minion chooses its own id, and may call itself *
		}
		return checkPath(s)
	}))
}

// check is what holds for every kind of function.
func (c Call) check(thatRun string) error {
	if c.isOneOf(thatRun) {
		return c.refuseOutside("would be run or passed on by Salt's " + c.Fun)
	}
	for key := range c.Kwargs.All() {
		if name, _ := key.(value.String); guard.IsOutside(name) && strings.HasPrefix(name.Text(), "__") {
			return guard.Refuse(name, "would name one of Salt's internal arguments")
		}
	}
	return cmp.Or(c.checkTemplate(), c.checkTarget(), c.checkAddress())
}

// State checks the arguments of a state function.
func State(c Call) error {
	var err error
	for _, hook := range []string{"unless", "onlyif", "check_cmd"} {
		err = cmp.Or(err, refuseIn(c.Kwargs.Get(hook), "would be run by Salt as "+hook))
	}
	if c.isOneOf("file.*") {
		err = cmp.Or(err, c.checkPaths())
	}
	return cmp.Or(err, c.check(statesThatRun), eachString(c.all(), func(s value.String) error {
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
		if s, ok := arg.(value.String); ok && guard.IsOutside(s) && keyword().MatchString(s.Text()) {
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
	if !slices.ContainsFunc([]string{"template", "data_render", "header_render"}, func(name string) bool { return value.Truth(c.Kwargs.Get(name)) }) {
		return nil
	}
	return c.refuseOutside("would be rendered by Salt as a template", "context", "defaults", "env", "stdin", "pillar")
}

// checkTarget holds a target to the rules of natron's own.
func (c Call) checkTarget() error {
	tgt, kind := c.Kwargs.Get("tgt"), c.Kwargs.Get("tgt_type")
	switch {
	case c.isOneOf("mine.get"):
		tgt, kind = c.argument(0, "tgt"), c.argument(2, "tgt_type")
	case c.isOneOf("mine.update cache.grains cache.pillar cache.mine cache.clear_*"):
		tgt, kind = c.argument(0, "tgt"), c.argument(1, "tgt_type")
	}
	name, _ := kind.(value.String)
	// Any other fault is for Salt to find.
	if _, err := target.Parse(tgt, name.Text(), value.Map{}); errors.Is(err, guard.ErrOutside) {
		return err
	}
	return nil
}

// origin is the start of an address, up to the end of its host and port.
var origin = lazy.Regexp(`^[^/]*(//[^/?#]*[/?#]?)?`)

func (c Call) checkAddress() error {
	if !c.isOneOf("http.*") {
		return nil
	}
	address, given := c.argument(0, "url").(value.String)
	if !given {
		address, _ = c.Kwargs.Get("name").(value.String)
	}
	return cmp.Or(refuseIn(address.Slice(0, len(origin().FindString(address.Text()))), "would choose the host"), checkPath(address))
}

func (c Call) checkPaths() error {
	if c.isOneOf("cp.*") && c.Args.Len() > 2 {
		return fmt.Errorf("with outside text, give the arguments of %s after the second by name", c.Fun) // one of them is template
	}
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
	if err := refuseIn(c.Kwargs.Get("localconfig"), "would choose the minion's settings"); err != nil {
		return err
	}
	names := c.Args.Append(c.Kwargs.Get("mods"), c.Kwargs.Get("topfn"), c.Kwargs.Get("saltenv"), c.Kwargs.Get("pillarenv"))
	return eachString(names, checkName)
}

// checkName lets outside text name one thing, where Salt takes globs with commas between them.
func checkName(s value.String) error {
	_, err := guard.Pattern(s, "*?[,")
	return cmp.Or(err, checkPath(s))
}
