// Package saltfmt builds the shapes in which Salt gives results and events.
package saltfmt

import (
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// States returns the steps that have finished, in the shape of a state run's
// return, by run number.
func States(r *orchestrate.Run) value.Map {
	var finished []int
	for i := range r.Plan().Steps {
		if s := r.Step(i); s.Phase == orchestrate.PhaseFinished && !s.Hidden {
			finished = append(finished, i)
		}
	}
	slices.SortFunc(finished, func(a, b int) int { return r.Step(a).Number - r.Step(b).Number })
	var states value.MapBuilder
	states.Grow(len(finished))
	for _, i := range finished {
		states.Put(State(r, i))
	}
	return states.Map()
}

// State returns one finished step's entry in [States].
func State(r *orchestrate.Run, step int) (key value.String, entry value.Map) {
	plan, state := &r.Plan().Steps[step], r.Step(step)
	// A plan does not keep the marks of an id, which may have held outside text.
	id := value.MarkedStr(plan.ID, value.Outside)
	family, fun, _ := strings.Cut(plan.Fun, ".")
	key = value.Concat(value.Str(family+"_|-"), id, value.Str("_|-"), plan.Name, value.Str("_|-"+fun))

	var result value.Value
	if state.Result.Verdict != orchestrate.WouldChange {
		result = value.Bool(state.Result.Verdict == orchestrate.OK)
	}
	var m value.MapBuilder
	m.Grow(9 + state.Result.Extra.Len())
	m.Set("name", plan.Name)
	m.Set("result", result)
	m.Set("changes", state.Result.Changes)
	m.Set("comment", state.Result.Comment)
	for k, v := range state.Result.Extra.All() {
		m.Put(k, v)
	}
	m.Set("__run_num__", value.Int(state.Number))
	if plan.SLS == "" {
		m.Set("__sls__", nil)
	} else {
		m.Set("__sls__", value.Str(plan.SLS))
	}
	m.Set("__id__", id)
	m.Set("start_time", value.Str(state.Start.Local().Format("15:04:05.000000")))
	m.Set("duration", value.Float(state.End.Sub(state.Start)/time.Microsecond)/1000)
	return key, m.Map()
}
