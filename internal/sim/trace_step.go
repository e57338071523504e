package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Step is a step of a traced run.
type Step struct {
	*orchestrate.Step
	// Label is its id, or the function of a run that is only one call.
	Label string
	// Index is its place in the plan. Place is the same for the steps that stand for each other in two plans.
	Index int
	Place string
	// Given are its arguments. Only once a simulation has Called its function do they hold the values of $[[ ]].
	Given  value.Map
	Called bool
	// Nests reports that it started runs.
	Nests bool
	Tries []*Try

	run  *Run
	stub Stub
}

// Try is one of the attempts at a step that its retry allows.
type Try struct {
	Start, End time.Time
	// Result is nil if the try has not ended by itself.
	Result   *orchestrate.Result
	Minions  []string
	Answers  []orchestrate.Answer
	Decision *orchestrate.Decision
}

// Skipped reports whether unless, onlyif or creates passed the step over.
func (t *Try) Skipped() bool {
	return t.Result != nil && t.Result.Extra.Has("skip_watch") && !strings.HasPrefix(t.Result.Comment.Text(), "Not run: when")
}

// Status is a word for what became of a step.
type Status string

// A step that is skipped was passed over, or can no longer have its turn.
const (
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Skipped   Status = "skipped"
	Waiting   Status = "waiting"
	Running   Status = "running"
	Pending   Status = "pending"
)

// State returns the step as its run's machine has it.
func (s *Step) State() orchestrate.StepState { return s.run.machine.Step(s.Index) }

// Status returns what has become of the step.
func (s *Step) Status() Status { return StatusOf(s.Step, s.State(), s.run.Status) }

// StatusOf returns what has become of a step in a run with some status.
func StatusOf(s *orchestrate.Step, state orchestrate.StepState, run orchestrate.Status) Status {
	switch {
	case state.Phase == orchestrate.PhasePending && !run.Ended():
		return Pending
	case state.Await != nil && state.Await.Job == nil && len(state.Await.Runs) == 0:
		return Waiting
	case state.Phase != orchestrate.PhaseFinished && state.Phase != orchestrate.PhasePending:
		return Running
	case s.Fault.Len() > 0 && state.Result.Comment.Text() == s.Fault.Text():
		return Failed
	case !state.Ran:
		return Skipped
	case state.Result.Verdict == orchestrate.Failed:
		return Failed
	}
	return Succeeded
}

// Minions returns, sorted, those that the step's target came to.
func (s *Step) Minions() (ids []string) {
	if len(s.Tries) == 0 {
		return nil
	}
	if s.last().Minions != nil {
		return s.last().Minions
	}
	byStatus, _ := s.State().Result.Extra.Get("minions").(value.Map)
	for _, list := range byStatus.All() {
		some, _ := coerce.Strings(list) // a stub may hold anything
		ids = append(ids, some...)
	}
	return slices.Sorted(slices.Values(ids))
}

func (s *Step) last() *Try { return s.Tries[len(s.Tries)-1] }

func (s *Step) apply(e orchestrate.Effect) {
	if e.Kind == orchestrate.Started && (len(s.Tries) == 0 || s.last().Result != nil) {
		s.Tries = append(s.Tries, &Try{Start: e.At})
	}
	switch {
	case len(s.Tries) == 0:
	case e.Kind == orchestrate.Finished, e.Kind == orchestrate.Noted, e.Retry:
		result := *e.Result
		result.Await = nil
		s.last().Result, s.last().End = &result, e.At
	case e.Kind == orchestrate.Ready && e.Wake != nil:
		s.last().Decision = e.Wake.Decision
	case e.Kind == orchestrate.Waiting && e.Result.Await.Job != nil:
		s.last().Minions = e.Result.Await.Job.Minions
	case e.Kind == orchestrate.Waiting && s.Fun == "natron.rollout":
		memo, _ := e.Result.Await.Memo.(value.Map)
		s.last().Minions, _ = coerce.Strings(memo.Get("minions")) // a rollout keeps them there, as text
	}
}
