package orchestrate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/highstate"
	"github.com/natron/natron/value"
)

// step makes a step of a node, sorting its arguments into the function's and the machine's.
// In a plan that syncs, a function that is unknown now may have come by the time of its step.
func (c *Call) step(node *highstate.Node, syncs bool) Step {
	step := Step{
		Kind: State, ID: node.ID.String(), Name: node.Name, Fun: node.Family + "." + node.Fun,
		SLS: node.SLS, Env: node.Env, Computed: node.Computed, Failhard: truth(c.Opts.Get("failhard")),
	}
	for _, link := range node.Links {
		step.Requisites = append(step.Requisites, Requisite{link.Kind, link.Nodes})
	}
	f, _ := c.Host.Functions.Lookup(State, step.Fun)
	problem := step.readArguments(node.Chunk, f)
	switch node.Role {
	case highstate.Main:
		step.Warnings = node.Warnings
	case highstate.Probe:
		step.Mode, step.Parallel = ModeProbe, false
	case highstate.Listener:
		step.Mode, step.Parallel = ModeListener, false
		step.ID, step.Fun = "listener_"+step.ID, node.Family+modWatch
		step.Kwargs = step.Kwargs.With("sfun", value.Str(node.Fun))
	}
	if _, known := c.Host.Functions.Lookup(State, step.Fun); !known && !syncs {
		problem = node.Errorf("", ": %w", c.Host.Functions.unknown(State, step.Fun))
	}
	if err := errors.Join(node.Fault, problem); err != nil {
		step.Fault = Failf("%v", err).Comment
	}
	return step
}

func (s *Step) readArguments(chunk *highstate.Chunk, f Function) (problem error) {
	var kwargs, hooks value.MapBuilder
	kwargs.Set("name", chunk.Name)
	for k, v := range chunk.Args() {
		key := k.Text()
		switch {
		case holdsSlot(v):
			problem = chunk.Errorf(key, ": natron does not support Salt's __slot__, which %q uses", k)
		case key == "check_cmd" && f.declares(key):
			kwargs.Put(k, v)
		case slices.Contains([]string{"when", "unless", "onlyif", "creates", "check_cmd", "fire_event", "cmd_opts_exclude"}, key):
			hooks.Put(k, v)
		case key == "retry":
			s.Retry = readRetry(chunk, v)
		case key == "saltenv" || highstate.IsGlobal(key):
			s.readGlobal(key, v)
			if key == "failhard" && f.declares(key) || key == "saltenv" && f.accepts(key) {
				kwargs.Put(k, v)
			}
		default:
			kwargs.Put(k, v)
		}
	}
	s.Kwargs, s.Hooks = kwargs.Map(), hooks.Map()
	if f.declares("require") && truth(s.Kwargs.Get("clean")) {
		s.Kwargs = s.Kwargs.With("require", requiredKin(chunk))
	}
	if s.Hooks.Has("unless") || s.Hooks.Has("onlyif") {
		s.readShell(f)
	}
	return problem
}

// requiredKin describes the steps of its own family that a step requires, each by
// its arguments and its fun, so that `clean: True` can spare what they manage.
func requiredKin(chunk *highstate.Chunk) value.List {
	var kin []value.Value
	for _, other := range chunk.Required {
		if other.Family != chunk.Family {
			continue
		}
		var step value.MapBuilder
		step.Set("name", other.Name)
		step.Set("saltenv", value.Str(other.Env))
		for k, v := range other.Args() {
			if !highstate.IsGlobal(k.Text()) {
				step.Put(k, v)
			}
		}
		step.Set("fun", value.Str(other.Fun))
		kin = append(kin, step.Map())
	}
	return value.NewList(kin...)
}

func (s *Step) readGlobal(key string, v value.Value) {
	switch key {
	case "parallel":
		s.Parallel = truth(v)
	case "failhard":
		s.Failhard = truth(v)
	case "test":
		s.Test = truth(v)
	case "idempotent":
		s.Idempotent = truth(v)
	case "onfail_stop":
		s.Recovers = v != nil && !truth(v)
	case "saltenv":
		if env, err := coerce.Text(v); err == nil {
			s.Env = env.Text()
		}
	}
}

// readShell picks out the arguments that the commands of unless and onlyif share
// with the step. Those that its function does not take are for the commands alone.
func (s *Step) readShell(f Function) {
	excluded, _ := coerce.Strings(s.Hooks.Get("cmd_opts_exclude"))
	takes := f.accepts
	if f.declares("template") && !value.Truth(s.Kwargs.Get("template")) {
		takes = f.declares // its further arguments would be a template's variables
	}
	for _, key := range []string{"cwd", "root", "runas", "env", "prepend_path", "umask", "timeout", "success_retcodes", "shell"} {
		v := s.Kwargs.Get(key)
		if v == nil || slices.Contains(excluded, key) {
			continue
		}
		s.Shell = s.Shell.With(key, v)
		if !takes(key) && !slices.Contains(f.Unsupported, key) {
			s.Kwargs = s.Kwargs.Without(key)
		}
	}
}

// readRetry keeps Salt's default for whatever is missing or unreadable.
func readRetry(chunk *highstate.Chunk, v value.Value) *Retry {
	retry := &Retry{Attempts: 2, Until: OK, Interval: 30 * time.Second}
	settings, isMap := v.(value.Map)
	if _, isBool := v.(value.Bool); !isMap && !isBool {
		chunk.Warnf("retry", ": retry is %s, not a map, so the defaults apply", value.TypeName(v))
	} else if isBool && !value.Truth(v) {
		return nil
	}
	for k, v := range settings.All() {
		name, _ := k.(value.String)
		if changed, err := retry.with(name.Text(), v); err != nil {
			chunk.Warnf("retry", ": retry: %s is ignored: %v", value.JSON(k), err)
		} else {
			*retry = changed
		}
	}
	return retry
}

func (t Retry) with(name string, v value.Value) (_ Retry, err error) {
	switch name {
	case "attempts":
		t.Attempts, err = coerce.Int(v)
	case "interval":
		t.Interval, err = coerce.Duration(v)
	case "splay":
		t.Splay, err = coerce.Duration(v)
	case "until":
		var success bool
		if success, err = coerce.Bool(v); !success {
			t.Until = Failed
		}
	default:
		err = fmt.Errorf("want attempts, interval, splay or until, not %q", name)
	}
	return t, err
}

// truth reads a flag. Unlike Python, it takes 'False' in quotes for false.
func truth(v value.Value) bool {
	if v == nil {
		return false
	}
	if b, err := coerce.Bool(v); err == nil {
		return b
	}
	return value.Truth(v)
}

// holdsSlot reports whether the author wrote one of Salt's slots in v. Passed on
// as plain text, it would quietly mean something else.
func holdsSlot(v value.Value) bool {
	const slot = "__slot__:"
	switch v := v.(type) {
	case value.String:
		return strings.HasPrefix(v.Text(), slot) && !guard.IsOutside(v.Slice(0, len(slot)))
	case value.List:
		return slices.ContainsFunc(v.Items(), holdsSlot)
	case value.Map:
		for _, item := range v.All() {
			if holdsSlot(item) {
				return true
			}
		}
	}
	return false
}
