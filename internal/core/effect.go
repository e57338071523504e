package core

import (
	"time"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// Effect is something for the driver to do.
type Effect interface {
	// Early reports whether it may be done before the records that came with it
	// are durable.
	Early() bool
}

// Render asks for a reaction file to be rendered.
type Render struct {
	Reaction Reaction
	Match    reactor.Match
	Event    value.Map
	careful  bool
}

// Compile asks for a run's plan.
type Compile struct {
	Run     string
	Request orchestrate.Request
	Event   value.Map
	careful bool
}

// Perform asks for a step to be performed.
type Perform struct {
	Run  string
	Step int
	Task orchestrate.Task
	// The task only asks for work or judges it, and has not been cut off by a crash.
	harmless bool
}

// Abort asks for a step under way to be stopped. Its result is no longer wanted.
type Abort struct {
	Run  string
	Step int
}

// LookBack asks for the events in the log, from a time on, whose tags match a glob.
type LookBack struct {
	Run   string
	Step  int
	Tag   string
	Since time.Time
}

// Early implements [Effect]. It must see the events that were decided along with it.
func (LookBack) Early() bool { return false }

// Dispatch asks for a job to be brought to minions. Each is then answered for,
// with [Delivered] or [GivenUp].
type Dispatch struct {
	JID     string
	Job     *orchestrate.Job
	Minions []string
	User    string
	// Again is set after a restart, when the minions may have the job already.
	Again bool
	// Partition is the one whose job it is.
	Partition int
}

// Recall asks for a job to be stopped on minions. Their answers are no longer awaited.
type Recall struct {
	JID     string
	Minions []string
}

// Early implements [Effect]. After a crash the job must be sent under the same id.
func (Dispatch) Early() bool { return false }

// Early implements [Effect]. It must not overtake the job's [Dispatch].
func (Recall) Early() bool { return false }

// Early implements [Effect]. Rendering may be repeated, so it need not wait.
func (e Render) Early() bool { return !e.careful }

// Early implements [Effect]. Rendering may be repeated, so it need not wait.
func (e Compile) Early() bool { return !e.careful }

// Early implements [Effect]. After a crash the log must show that a step began, if that changed anything.
func (e Perform) Early() bool { return e.harmless }

// Early implements [Effect]. It must not overtake the step's [Perform].
func (Abort) Early() bool { return false }
