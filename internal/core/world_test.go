package core_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/pack"
	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// world drives a partition as the driver does, but with its log in memory, virtual
// time, and each move made by the test. Commits are encoded, as on disk.
//
// A reaction file starts the runbook of its name. A step's function says what it
// does: "once" and "again" (which is idempotent) succeed, "fail" fails, "sleep" waits
// a minute, "nest" awaits the runbooks in its arguments, "send" emits its name,
// "listen" awaits the event of its name and "ask" an approval, each for a minute, and
// "job" awaits the world's job. A minion whose name starts with "bad" fails it.
type world struct {
	t        require.TestingT
	rules    *reactor.Rules
	runbooks map[string][]orchestrate.Step
	maxSteps int
	job      orchestrate.Job
	minions  map[string]*spool
	woken    []orchestrate.Answer // what the last job's step was woken with
	codec    pack.Codec
	now      time.Time

	log        []commit
	checkpoint []byte
	covers     int // the commits that the checkpoint stands for
	performed  []string
	retried    map[string]int // how many of those followed a failure in an earlier attempt

	// What a crash loses.
	partition *core.Partition
	read      int // commits that have been fed
	records   []core.Record
	held      []core.Effect
	due       []core.Effect
}

type commit struct {
	own     bool
	records []core.Record // as they come back from their encoding
}

func newWorld(t require.TestingT, runbooks map[string][]orchestrate.Step, rules ...reactor.Rule) *world {
	compiled, err := reactor.Compile(rules...)
	require.NoError(t, err)
	w := &world{t: t, rules: compiled, runbooks: runbooks, maxSteps: 100, minions: map[string]*spool{}, now: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)}
	w.retried = map[string]int{}
	w.restart()
	return w
}

func step(id, fun string, args ...string) orchestrate.Step {
	return orchestrate.Step{Kind: orchestrate.State, ID: id, Name: value.Str(id), Fun: "t." + fun, Args: value.Strings(args...)}
}

func onTag(tag, runbook string) reactor.Rule {
	return reactor.Rule{Tags: []string{tag}, React: []string{runbook}}
}

func (w *world) decode(data []byte) (records []core.Record) {
	require.NoError(w.t, w.codec.Unmarshal(data, &records))
	return records
}

// restart forgets all that was not committed, and recovers.
func (w *world) restart() {
	w.records, w.held, w.due = nil, nil, nil
	w.partition = core.New(core.Config{Master: "master", MaxSteps: w.maxSteps, Repeatable: func(task orchestrate.Task) bool {
		return task.Step.Fun != "t.once" && task.Step.Fun != "t.fail"
	}, Delegates: func(task orchestrate.Task) bool { return task.Step.Fun == "t.job" }})
	var records []core.Record
	if w.checkpoint != nil {
		records = w.decode(w.checkpoint)
	}
	for _, c := range w.log[w.covers:] {
		if c.own {
			records = append(records, c.records...)
		}
	}
	for _, r := range records {
		if m := r.Matched; m != nil && m.Event == nil {
			m.Event = w.log[m.At.Seq-1].records[m.At.Index].Event
		}
		w.partition.Apply(r)
	}
	w.read = 0 // events come again, and the partition must ignore those it has had
	w.decide(core.Recovered{Head: uint64(len(w.log))})
	w.decide(core.Scheduled{Rules: w.rules})
}

func (w *world) emit(tag string) string {
	id := fmt.Sprint("e", len(w.log))
	w.log = append(w.log, commit{records: []core.Record{{Event: &reactor.Event{ID: id, Tag: tag, Time: w.now}}}})
	return id
}

func (w *world) decide(in core.Input) []core.Record {
	records, effects := w.partition.Decide(w.now, in)
	w.records = append(w.records, records...)
	for _, e := range effects {
		if e.Early() {
			w.due = append(w.due, e)
		} else {
			w.held = append(w.held, e)
		}
	}
	return records
}

func (w *world) commit(stopped bool) {
	w.records = append(w.records, w.partition.Progress(stopped))
	w.log = append(w.log, commit{true, w.decode(w.codec.Marshal(&w.records))})
	w.records, w.held, w.due = nil, nil, append(w.due, w.held...)
}

func (w *world) takeCheckpoint() {
	w.commit(false)
	w.checkpoint, w.covers = w.codec.Marshal(new(w.partition.Checkpoint(w.now, false))), len(w.log)
}

func (w *world) feed() {
	for ; w.read < len(w.log); w.read++ {
		for i, r := range w.log[w.read].records {
			if r.Event != nil {
				matches := w.rules.Match(*r.Event, w.now, func(name string) ([]reactor.File, error) { return []reactor.File{{Name: name, Path: name}}, nil })
				w.decide(core.Arrived{At: core.Position{Seq: uint64(w.read + 1), Index: i}, Event: r.Event, Matches: matches})
			}
		}
	}
}

// act carries out one due effect.
func (w *world) act(i int) {
	effect := w.due[i]
	w.due = slices.Delete(w.due, i, i+1)
	switch e := effect.(type) {
	case core.Render:
		w.decide(core.Rendered{Reaction: e.Reaction, Requests: []orchestrate.Request{orchestration(e.Match.Files[0])}})
	case core.Compile:
		plan := &orchestrate.Plan{Steps: w.runbooks[saltfmt.Describe(e.Request)]}
		if e.Request.Retry != "" {
			plan = w.machine(e.Run).Remainder()
		}
		w.decide(core.Compiled{Planned: core.Planned{Run: e.Run, Plan: plan}, Base: core.Base{Opts: value.NewMap(value.F("log", value.Int(len(w.log)/8)))}})
	case core.Perform:
		w.decide(w.perform(e))
	case core.Abort:
		w.performed = append(w.performed, "abort")
	case core.LookBack:
		w.decide(w.lookBack(e))
	case core.Dispatch:
		w.dispatch(e)
	case core.Recall:
		w.performed = append(w.performed, "recall:"+strings.Join(e.Minions, ","))
	}
}

func orchestration(name string) orchestrate.Request {
	return saltfmt.Orchestration([]string{name}, value.Map{})
}

func (w *world) perform(e core.Perform) core.Returned {
	out, step := core.Returned{Run: e.Run, Step: e.Step}, e.Task.Step
	switch {
	case e.Task.Wake != nil && e.Task.Wake.JID != "":
		w.woken = e.Task.Wake.Answers
		require.Len(w.t, w.woken, len(w.job.Minions))
		return out
	case e.Task.Wake != nil:
		out.Result = woken(step, e.Task.Wake)
		return out
	case step.Fun == "t.fail":
		out.Result = orchestrate.Failf("as asked")
	case step.Fun == "t.sleep":
		out.Result.Await = &orchestrate.Await{For: time.Minute}
	case step.Fun == "t.listen":
		out.Result.Await = &orchestrate.Await{For: time.Minute, Events: &orchestrate.EventWait{Tag: step.ID}}
	case step.Fun == "t.ask":
		out.Result.Await = &orchestrate.Await{For: time.Minute, Approval: &orchestrate.Approval{}}
	case step.Fun == "t.job":
		out.Result.Await = &orchestrate.Await{Job: new(w.job)}
	case step.Fun == "t.send":
		out.Emitted = []core.Emission{{Tag: step.ID}}
	case step.Fun == "t.nest":
		out.Result.Await = &orchestrate.Await{}
		for _, name := range step.Args.All() {
			out.Result.Await.Runs = append(out.Result.Await.Runs, orchestration(fmt.Sprint(name)))
		}
	}
	w.performed = append(w.performed, e.Run+" "+step.ID)
	if step.Prior != nil {
		w.retried[e.Run+" "+step.ID]++
	}
	return out
}

// until moves on without the clock, and stops before an effect that halt picks.
func (w *world) until(halt func(core.Effect) bool) {
	for {
		switch w.feed(); {
		case len(w.records)+len(w.held) > 0:
			w.commit(false)
		case len(w.due) == 0 || halt != nil && halt(w.due[0]):
			return
		default:
			w.act(0)
		}
	}
}

func performing(id string) func(core.Effect) bool {
	return func(e core.Effect) bool {
		perform, ok := e.(core.Perform)
		return ok && perform.Task.Step.ID == id
	}
}

// finish moves on, with the clock, until nothing is left to do.
func (w *world) finish() {
	for w.until(nil); ; w.until(nil) {
		deadline, ok := w.partition.Deadline()
		if !ok {
			return
		}
		w.now = deadline
		w.decide(core.Tick{})
	}
}

// committed returns the records of one kind that the log holds.
func committed[T any](w *world, pick func(core.Record) *T) (all []*T) {
	for _, c := range w.log {
		for _, r := range c.records {
			if picked := pick(r); picked != nil {
				all = append(all, picked)
			}
		}
	}
	return all
}

func (w *world) opened() []*core.Opened {
	return committed(w, func(r core.Record) *core.Opened { return r.Opened })
}

func (w *world) statuses() (statuses []orchestrate.Status) {
	for _, c := range committed(w, func(r core.Record) *core.Closed { return r.Closed }) {
		statuses = append(statuses, c.Status)
	}
	return statuses
}

func (w *world) outcomes() map[reactor.Outcome]int {
	counts := map[reactor.Outcome]int{}
	for _, r := range committed(w, func(r core.Record) *core.Reacted { return r.Reacted }) {
		counts[r.Outcome]++
	}
	return counts
}

// comments returns what the finished steps said, in order.
func (w *world) comments() (comments []string) {
	for _, s := range committed(w, func(r core.Record) *core.Stepped { return r.Stepped }) {
		for _, e := range s.Effects {
			if e.Kind == orchestrate.Finished {
				comments = append(comments, e.Result.Comment.Text())
			}
		}
	}
	return comments
}

// steps lists the ids of the steps that were performed.
func (w *world) steps() (ids []string) {
	for _, p := range w.performed {
		ids = append(ids, p[strings.IndexByte(p, ' ')+1:])
	}
	return ids
}
