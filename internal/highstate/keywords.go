package highstate

import "slices"

// The requisites that tie one step to another.
const (
	Require      = "require"
	RequireAny   = "require_any"
	Watch        = "watch"
	WatchAny     = "watch_any"
	Prereq       = "prereq"
	OnFail       = "onfail"
	OnFailAny    = "onfail_any"
	OnFailAll    = "onfail_all"
	OnChanges    = "onchanges"
	OnChangesAny = "onchanges_any"
	Listen       = "listen"
	// Prerequired is the other side of Prereq: the target waits for the step that precedes it.
	Prerequired = "prerequired"
	// After is given by an expression that names a step. It only orders.
	After = "after"

	use = "use"
)

// pullOrder lists the requisites that pull steps forward, in the order in which Salt follows them.
func pullOrder() []string {
	return []string{Require, RequireAny, Watch, WatchAny, Prereq, OnFail, OnFailAny, OnFailAll, OnChanges, OnChangesAny, Prerequired, After}
}

// requisiteOf reads an argument's name as a kind of requisite. The _in forms are reversed.
func requisiteOf(key string) (kind string, reversed, ok bool) {
	switch key {
	case Require, RequireAny, Watch, WatchAny, Prereq, OnFail, OnFailAny, OnFailAll, OnChanges, OnChangesAny, Listen, use:
		return key, false, true
	case "require_in", "watch_in", "prereq_in", "onfail_in", "onchanges_in", "listen_in", "use_in":
		return key[:len(key)-len("_in")], true, true
	}
	return "", false, false
}

// Globals lists the arguments that speak to the compiler or the step machine rather
// than to the step's function.
func Globals() []string {
	return []string{
		"names", "order", "parallel", "failhard", "retry", "test", "idempotent", "onfail_stop", "when",
		"unless", "onlyif", "creates", "check_cmd", "cmd_opts_exclude", "fire_event", "aggregate",
		"reload_modules", "force_reload_modules", "reload_grains", "reload_pillar",
		Require, RequireAny, Watch, WatchAny, Prereq, OnFail, OnFailAny, OnFailAll, OnChanges, OnChangesAny, Listen, use,
		"require_in", "watch_in", "prereq_in", "onfail_in", "onchanges_in", "listen_in", "use_in",
	}
}

// IsGlobal reports whether an argument is one of [Globals].
func IsGlobal(key string) bool { return slices.Contains(Globals(), key) }

// inherited reports whether `use` copies an argument. Salt's list has no pattern to it.
func inherited(key string) bool {
	switch key {
	case "name", "names", "onfail_stop", Require, Watch, Prereq, OnFail, OnChanges, use:
		return false
	}
	kind, reversed, _ := requisiteOf(key)
	return !reversed || kind == Listen
}
