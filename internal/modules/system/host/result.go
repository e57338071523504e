package host

import (
	"fmt"
	"strings"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Family describes the functions of one family.
type Family struct {
	Name string
	// Unsupported is as in [orchestrate.About], for every function.
	Unsupported []string
}

// State describes an idempotent state.
func (f Family) State(name, help string) orchestrate.About {
	about := f.Setter(name, help)
	about.Kind = orchestrate.State
	return about
}

// Query describes a module that changes nothing.
func (f Family) Query(name, help string) orchestrate.About {
	about := f.Setter(name, help)
	about.ReadOnly = true
	return about
}

// Setter describes a module that may be repeated.
func (f Family) Setter(name, help string) orchestrate.About {
	about := f.Action(name, help)
	about.Idempotent = true
	return about
}

// Action describes a module that may not be repeated.
func (f Family) Action(name, help string) orchestrate.About {
	return orchestrate.About{Kind: orchestrate.Module, Name: f.Name + "." + name, Help: help, Unsupported: f.Unsupported}
}

// Text returns what a program or the kernel said, as outside text.
func Text(text string) value.String { return value.MarkedStr(text, value.Outside) }

// Texts is [Text] for a list.
func Texts(texts []string) value.Value { return value.Marked(value.Strings(texts...), value.Outside) }

// Return is the result of a module that returns v, unless it failed.
func Return(v value.Value, err error) (orchestrate.Result, error) {
	if err != nil {
		return orchestrate.Result{}, err
	}
	return orchestrate.Return(v), nil
}

// Done is the result of a module that returns True, unless it failed.
func Done(err error) (orchestrate.Result, error) { return Return(value.Bool(true), err) }

// Report gathers what a state did, or in a dry run would do.
type Report struct {
	// Dry is set if nothing may be changed.
	Dry bool

	lines   []string
	changes value.MapBuilder
	pending bool
}

// Say adds a line to the comment.
func (r *Report) Say(format string, args ...any) {
	r.lines = append(r.lines, fmt.Sprintf(format, args...))
}

// Would is [Report.Say] for something that a dry run leaves undone.
func (r *Report) Would(format string, args ...any) {
	r.pending = true
	r.Say(format, args...)
}

// Change notes one change.
func (r *Report) Change(key string, v value.Value) { r.changes.Put(Text(key), v) }

// Changes notes several.
func (r *Report) Changes(changes value.Map) {
	for key, v := range changes.All() {
		r.changes.Put(key, v)
	}
}

// Result ends the report. An error fails the state, which keeps the changes made until then.
func (r *Report) Result(err error) (orchestrate.Result, error) {
	result := orchestrate.Result{Changes: r.changes.Map()}
	switch {
	case err != nil:
		result.Verdict = orchestrate.Failed
		r.Say("%v", err)
	case r.pending:
		result.Verdict = orchestrate.WouldChange
	}
	result.Comment = Text(strings.Join(r.lines, "\n"))
	return result, nil
}

// OldNew is Salt's shape for one changed value.
func OldNew(before, after value.Value) value.Map {
	return value.NewMap(value.F("old", before), value.F("new", after))
}
