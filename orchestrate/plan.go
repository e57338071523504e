package orchestrate

import (
	"time"

	"github.com/natron/natron/value"
)

// Plan is what a run will do. It is frozen plain data, journaled with the run,
// so later edits to files do not reach it.
type Plan struct {
	// Steps are in the order in which they run: each comes after its requisites.
	Steps []Step `pack:"steps"`
	// Sources are the files that the steps came from.
	Sources []Rendered `pack:"sources"`
	// Taken has the ids of the events that satisfied waits in earlier attempts at the run.
	Taken []string `pack:"taken"`
}

// Rendered is an SLS file as its templates left it.
type Rendered struct {
	Name string       `pack:"name"`
	Text value.String `pack:"text"`
}

// Step is one call of a function, and the terms on which it is made.
type Step struct {
	Kind Kind `pack:"kind"`
	// ID is the step's id in its file, with any secret masked.
	ID   string       `pack:"id"`
	Name value.String `pack:"name"`
	Fun  string       `pack:"fun"`
	// SLS is the dotted name of the step's file.
	SLS string `pack:"sls"`
	// Env is the step's saltenv. If it is empty, the run's applies.
	Env string `pack:"env"`
	// Args and Kwargs are what the function is given.
	Args   value.List `pack:"args"`
	Kwargs value.Map  `pack:"kwargs"`
	// Mode is ModeNormal, or says why the compiler added the step.
	Mode       Mode        `pack:"mode"`
	Requisites []Requisite `pack:"requisites"`
	// Fault, if set, is why the step fails without running.
	Fault value.String `pack:"fault"`
	// Warnings tell of slips in the file that do not stop the step. They join its result.
	Warnings []string `pack:"warnings"`

	Parallel   bool `pack:"parallel"`
	Failhard   bool `pack:"failhard"`
	Test       bool `pack:"test"`
	Idempotent bool `pack:"idempotent"`
	// Recovers is `onfail_stop: False`: if the step succeeds, the failures that
	// set it off do not fail the run.
	Recovers bool   `pack:"recovers"`
	Retry    *Retry `pack:"retry"`
	// Hooks holds what [Host.Perform] does around the function, as the file wrote
	// it: when, unless, onlyif, creates, check_cmd and fire_event.
	Hooks value.Map `pack:"hooks"`
	// Shell holds the arguments, such as cwd, for the commands of unless and onlyif.
	Shell value.Map `pack:"shell"`
	// Computed reports that Kwargs, Hooks or Shell hold $[[ ]], for when the step starts.
	Computed bool `pack:"computed"`
	// Prior is the step's result in an earlier attempt at the run. See [Run.Remainder].
	Prior *Result `pack:"prior"`
	// PriorStart is when the step first began, in the attempts that led to Prior.
	PriorStart time.Time `pack:"prior_start"`
}

// Mode says why a step is performed.
type Mode uint8

// Modes are stored: never renumber them.
const (
	ModeNormal Mode = iota
	// ModeWatch is a normal step of which a watched requisite has changed. If its
	// function changes nothing, its family's mod_watch is called.
	ModeWatch
	// ModeProbe is a dry run of the target of a prereq. It is not reported.
	ModeProbe
	// ModeListener calls mod_watch at the end of the run. It is reported only if
	// what it listens to has changed.
	ModeListener
)

// Requisite ties a step to earlier ones.
type Requisite struct {
	// Kind is Salt's word, such as "require" or "onfail_all". The _in forms have
	// been turned round.
	Kind string `pack:"kind"`
	// Steps are indexes into [Plan.Steps].
	Steps []int `pack:"steps"`
}

// Retry says when a step is tried again.
type Retry struct {
	// Attempts counts the first one too.
	Attempts int           `pack:"attempts"`
	Until    Verdict       `pack:"until"`
	Interval time.Duration `pack:"interval"`
	// Splay is the most that is added to Interval.
	Splay time.Duration `pack:"splay"`
}

// Single returns a plan of one step, which makes the request and keeps its
// result as the function returned it.
func Single(r Request) *Plan {
	return &Plan{Steps: []Step{{Kind: r.Kind, ID: r.Fun, Name: value.Str(r.Fun), Fun: r.Fun, Args: r.Args, Kwargs: r.Kwargs}}}
}
