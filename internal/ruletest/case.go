// Package ruletest runs the tests that users keep beside their rules, in a simulation.
// docs/testing.md has their format.
package ruletest

import (
	"fmt"
	"time"

	"github.com/natron/natron/internal/sim"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// Case is one test. Each line in it is of its File.
type Case struct {
	Name, File string
	Line       int
	setting
	moves   []move
	results []stubbed
	// outcomes and runs are what it expects.
	outcomes []wantOutcomes
	runs     wantRuns
}

// setting is what the tests of a file may share.
type setting struct {
	start          time.Time
	minions        map[string]value.Map
	grains, pillar value.Map
	calls          value.Map
	// ownCalls has the line of each call that the test stubs itself, and so must make.
	ownCalls map[string]int
	isolated bool
}

// move is one entry of given.
type move struct {
	line int
	// at is the time since the start.
	at time.Duration
	// verb is the key that says what happens, and object its value.
	verb, object string
	events       []reactor.Event
	age          time.Duration
	params       value.Map
	by, reason   string
}

// stubbed is one entry of results: a stub for each try, the last of which repeats.
type stubbed struct {
	line  int
	name  string
	tries []sim.Stub
}

type wantOutcomes struct {
	line     int
	rule     string
	outcomes []string
}

// wantRuns is all the runs that rules started, or that a run did. Its line is 0 if they are left open.
type wantRuns struct {
	line int
	runs []wantRun
}

type wantRun struct {
	line       int
	lines      map[string]int // by key
	rule, name string
	status     orchestrate.Status
	at         *time.Duration
	pillar     value.Map
	steps      []wantStep
	children   wantRuns
}

type wantStep struct {
	line    int
	id      string
	status  string
	args    value.Map
	minions *[]string
}

// Besides a [sim.Status], a step may be expected to have run, or not to be in the plan.
const (
	ran    = "ran"
	absent = "absent"
)

// underWay is the outcome of a rule that has not had its say.
const underWay = "under way"

// Failure is a mistake in a test, or something that did not go as it expects.
type Failure struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
	// Expected and Got are set where there are two things to compare.
	Expected string `json:"expected,omitempty"`
	Got      string `json:"got,omitempty"`
}

func (f Failure) String() string {
	text := fmt.Sprintf("%s:%d: %s", f.File, f.Line, f.Message)
	if f.Expected != "" {
		text += fmt.Sprintf("\n  expected: %s\n  got:      %s", f.Expected, hang(f.Got, "            "))
	}
	return text
}
