package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/errs"
	"github.com/natron/natron/internal/jinja"
	"github.com/natron/natron/renderers"
)

// Kind sorts findings.
type Kind string

// Scripts read these, so they never change.
const (
	Syntax    Kind = "syntax"    // a file is malformed
	Config    Kind = "config"    // a setting or a rule is wrong
	Reference Kind = "reference" // a name leads to no file or step, or to two
	Argument  Kind = "argument"  // a function would refuse its arguments
	Missing   Kind = "missing"   // natron lacks it
	Ignored   Kind = "ignored"   // a Salt setting has no effect
	Bridged   Kind = "bridged"   // it goes to Salt
	Warning   Kind = "warning"   // it may be a slip
)

// Fails reports whether a finding of this kind fails the check.
func (k Kind) Fails() bool { return k != Ignored && k != Bridged && k != Warning }

// Finding is one thing to tell the author of a file.
type Finding struct {
	File string `json:"file"`
	// Line is 0 if no line is to blame.
	Line    int    `json:"line"`
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
	// Lack is set where the kind is Missing, Ignored or Bridged.
	Lack Lack `json:"-"`

	// wants is the step that a reference asks for, which another file may yet declare.
	wants stepName
}

// Lack is something of Salt's that natron does not have.
type Lack struct {
	// Group is the heading in the migration report, such as "States".
	Group, Name string
	// Closest is a name that natron has, if this one may be a slip for it.
	Closest string
}

type place = jinja.Place

func (f Finding) place() place { return place{Path: f.File, Line: f.Line} }

// Where returns the file and the line.
func (f Finding) Where() string {
	if f.Line == 0 {
		return f.File
	}
	return fmt.Sprintf("%s:%d", f.File, f.Line)
}

func findingf(at place, kind Kind, format string, args ...any) Finding {
	return Finding{File: at.Path, Line: at.Line, Kind: kind, Message: jinja.ReplaceStandIns(fmt.Sprintf(format, args...), "{{ ... }}")}
}

func lackingf(at place, lack Lack, format string, args ...any) Finding {
	f := findingf(at, Missing, format, args...)
	f.Lack = lack
	return f
}

// findingsOf returns a finding for each error that err joins. One without a place of its own is put in file.
func findingsOf(err error, file string, kind Kind) (findings []Finding) {
	for _, part := range errs.Parts(err) {
		findings = append(findings, findingOf(part, file, kind))
	}
	return findings
}

func findingOf(err error, file string, kind Kind) Finding {
	at := place{Path: file}
	if e, ok := errors.AsType[*renderers.Error](err); ok {
		at, err = place{Path: e.File, Line: e.Line}, e.Err
	} else if e, ok := errors.AsType[*jinja.Error](err); ok {
		at, err = place{Path: e.Path, Line: e.Line}, e.Err
	} else if e, ok := errors.AsType[*config.Fault](err); ok {
		at, err = place{Path: e.File, Line: e.Line}, e.Err
	}
	if lack, ok := errors.AsType[*config.Lack](err); ok {
		return lackingf(at, Lack{Group: lack.Group, Name: lack.Name, Closest: lack.Closest}, "%v", err)
	}
	return findingf(at, kind, "%v", err)
}

// inOrder sorts findings by place, and drops those that repeat.
func inOrder(findings []Finding) []Finding {
	compare := func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Message, b.Message))
	}
	slices.SortStableFunc(findings, compare)
	return slices.CompactFunc(findings, func(a, b Finding) bool { return compare(a, b) == 0 })
}

// Report is the outcome of a check.
type Report struct {
	// Files counts the SLS files and templates that were read.
	Files int
	// Findings are in the order of their places.
	Findings []Finding
}

// Failed reports whether any finding fails the check.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Kind.Fails() })
}

// Usage is a lack and all its uses.
type Usage struct {
	Lack
	Uses []Finding
}

// Migration returns what the files use and natron lacks or ignores: group by group, the most used first.
func (r Report) Migration() []Usage {
	uses, totals := map[Lack][]Finding{}, map[string]int{}
	for _, f := range r.Findings {
		if f.Lack != (Lack{}) {
			uses[f.Lack] = append(uses[f.Lack], f)
			totals[f.Lack.Group]++
		}
	}
	var usages []Usage
	for lack, findings := range uses {
		usages = append(usages, Usage{lack, findings})
	}
	slices.SortFunc(usages, func(a, b Usage) int {
		return cmp.Or(totals[b.Group]-totals[a.Group], cmp.Compare(a.Group, b.Group), len(b.Uses)-len(a.Uses), cmp.Compare(a.Name, b.Name))
	})
	return usages
}
