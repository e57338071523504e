package ruletest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/value"
)

// Parse reads the tests of a file, or says all that is wrong with it.
func Parse(file, text string) ([]Case, []Failure) {
	doc, err := saltyaml.Parse(value.Str(text))
	if err != nil {
		failure := Failure{File: file, Line: 1, Message: err.Error()}
		if fault, ok := errors.AsType[*saltyaml.Error](err); ok {
			failure.Line, failure.Message = fault.Line, fault.Cause
		}
		return nil, []Failure{failure}
	}
	root := node{source: &source{file: file, doc: doc}, value: doc.Value}
	// Noon on a Monday is far from most rules' clocks.
	shared, tests := setting{start: time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)}, root
	if root.has("tests") {
		known := shared.keys()
		known["tests"] = func(n node) { tests = n }
		root.read(known)
	}
	var cases []Case
	if tests.value != nil {
		for _, test := range tests.items() {
			cases = append(cases, readCase(test, shared))
		}
	}
	if len(cases) == 0 {
		root.failf("the file holds no tests")
	}
	if len(root.faults) > 0 {
		return nil, root.faults
	}
	return cases, nil
}

func (s *setting) keys() keys {
	return keys{
		"start": func(n node) { s.start = n.time() }, "minions": s.readMinions, "grains": &s.grains, "pillar": &s.pillar, "isolated": &s.isolated,
		"calls": func(n node) {
			s.ownCalls = map[string]int{}
			n.entries(func(fun string, call node) { s.calls, s.ownCalls[fun] = s.calls.With(fun, call.value), call.line() })
		},
	}
}

func (s *setting) readMinions(n node) {
	s.minions = map[string]value.Map{}
	if n.isMap() {
		n.entries(func(id string, entry node) {
			var grains value.Map
			if entry.value != nil {
				entry.into(&grains)
			}
			s.minions[id] = grains
		})
		return
	}
	var ids []string
	n.into(&ids)
	for _, id := range ids {
		s.minions[id] = value.Map{}
	}
}

func readCase(n node, shared setting) Case {
	c := Case{Name: fmt.Sprintf("the test at line %d", n.line()), File: n.file, Line: n.line(), setting: shared}
	c.ownCalls = nil
	// These count from the start, wherever that is written.
	var given, expect node
	known := c.keys()
	maps.Copy(known, keys{"name": &c.Name, "results": c.readResults, "given": func(n node) { given = n }, "expect": func(n node) { expect = n }})
	before := len(n.faults)
	if n.read(known); given.value != nil {
		c.readMoves(given)
	}
	if expect.value != nil {
		expect.read(keys{"outcomes": c.readOutcomes, "runs": func(n node) { c.runs = c.readRuns(n) }})
	}
	switch {
	case len(n.faults) > before:
	case len(c.moves) == 0:
		n.failf("nothing happens in this test; list events under given")
	case len(c.outcomes) == 0 && c.runs.line == 0:
		n.failf("this test expects nothing; give it outcomes or runs under expect")
	}
	return c
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// hang indents all lines of a text but the first.
func hang(text, margin string) string { return strings.ReplaceAll(text, "\n", "\n"+margin) }
