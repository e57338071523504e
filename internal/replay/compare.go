package replay

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/sim"
	"github.com/natron/natron/value"
)

// Report is what a replay found.
type Report struct {
	// Events counts those that were compared.
	Events      int          `json:"events"`
	Differences []Difference `json:"differences"`
}

// Difference is an event that would now go otherwise.
type Difference struct {
	Event   string    `json:"event"`
	Tag     string    `json:"tag"`
	Time    time.Time `json:"time"`
	Changes []Change  `json:"changes,omitempty"`
	// Needs is set instead of Changes if a template calls this function, which a replay cannot.
	Needs string `json:"needs,omitempty"`
}

// Change is one thing that differs. Was is empty for what is new, and Now for what is gone.
type Change struct {
	Rule string `json:"rule"`
	// Run has the names of a run and of those that started it, and Step an id.
	Run  string `json:"run,omitempty"`
	Step string `json:"step,omitempty"`
	// What is outcome, run, status, step, order, or a path below pillar or args.
	What string `json:"what"`
	Was  string `json:"was"`
	Now  string `json:"now"`
}

func (r *replayer) compare(events []*sim.Event, only string) *Report {
	report := &Report{Events: len(events), Differences: []Difference{}}
	for _, then := range events {
		now := r.sim.Event(then.ID)
		var c comparison
		c.secrets.Add(then.Data)
		for _, rule := range rulesOf(then, now) {
			if only == "" || rule == only {
				c.reactions(Change{Rule: rule}, ofRule(then, rule), ofRule(now, rule))
			}
		}
		if len(c.changes) == 0 {
			continue
		}
		d := Difference{Event: then.ID, Tag: then.Tag, Time: then.Time, Needs: r.sim.Refused[then.ID]}
		if d.Needs == "" {
			d.Changes = c.changes
		}
		report.Differences = append(report.Differences, d)
	}
	return report
}

func rulesOf(events ...*sim.Event) (rules []string) {
	for _, event := range events {
		for _, r := range event.Reactions {
			if !slices.Contains(rules, r.Rule) {
				rules = append(rules, r.Rule)
			}
		}
	}
	return rules
}

func ofRule(event *sim.Event, rule string) []*sim.Reaction {
	return slices.DeleteFunc(slices.Clone(event.Reactions), func(r *sim.Reaction) bool { return r.Rule != rule })
}

// comparison collects the changes of one event. Each method is told where it is by a Change to fill in.
type comparison struct {
	changes []Change
	secrets guard.Secrets
}

func (c *comparison) add(at Change, what, was, now string) {
	at.What, at.Was, at.Now = what, c.secrets.Mark(value.Str(was)).String(), c.secrets.Mark(value.Str(now)).String()
	c.changes = append(c.changes, at)
}

func (c *comparison) reactions(at Change, then, now []*sim.Reaction) {
	for i := range max(len(then), len(now)) {
		a, b := item(then, i), item(now, i)
		if i < len(then) && i < len(now) && a.Outcome == "" && a.Burst.IsZero() {
			continue // the master was still rendering it
		}
		if a.Outcome != b.Outcome || i >= min(len(then), len(now)) {
			c.add(at, "outcome", describeReaction(then, i), describeReaction(now, i))
		}
		c.runs(at, a.Runs, b.Runs)
	}
}

func item(reactions []*sim.Reaction, i int) *sim.Reaction {
	if i < len(reactions) {
		return reactions[i]
	}
	return &sim.Reaction{}
}

func describeReaction(reactions []*sim.Reaction, i int) string {
	if i >= len(reactions) {
		return ""
	}
	return withCause(cmp.Or(string(reactions[i].Outcome), "under way"), reactions[i].Detail)
}

func withCause(word string, causes ...string) string {
	if cause := strings.Join(causes, "\n"); cause != "" {
		return word + ": " + cause
	}
	return word
}

// pair gives see each item of two lists with the one at its place in the other, or nil.
func pair[T any](then, now []*T, place func(*T) string, see func(a, b *T)) {
	unpaired := make(map[string]*T, len(now))
	for _, b := range now {
		unpaired[place(b)] = b
	}
	for _, a := range then {
		see(a, unpaired[place(a)])
		delete(unpaired, place(a))
	}
	for _, b := range now {
		if unpaired[place(b)] != nil {
			see(nil, b)
		}
	}
}

func (c *comparison) runs(at Change, then, now []*sim.Run) {
	for _, run := range slices.Concat(then, now) {
		c.secrets.Add(run.Pillar)
		for _, step := range run.Steps() {
			c.secrets.Add(step.Args, step.Kwargs)
		}
	}
	pair(then, now, func(r *sim.Run) string { return r.Place }, func(a, b *sim.Run) {
		if a == nil || b == nil {
			c.add(at, "run", describeRun(a), describeRun(b))
			return
		}
		in := at
		in.Run = strings.TrimPrefix(at.Run+" > "+a.Name, " > ")
		c.values(in, "pillar", a.Pillar, b.Pillar)
		// Of a run that is still open, only the plan is known.
		over := a.Status.Ended()
		if over && a.Status != b.Status {
			c.add(in, "status", withCause(string(a.Status), a.Errors...), withCause(string(b.Status), b.Errors...))
		}
		if len(a.Steps()) > 0 && len(b.Steps()) > 0 || over && a.Cancelled+b.Cancelled == "" && len(a.Errors)+len(b.Errors) == 0 {
			c.steps(in, a.Steps(), b.Steps(), over && a.Cancelled == "")
		}
		if over {
			c.runs(in, a.Children, b.Children)
		}
	})
}

func describeRun(run *sim.Run) string {
	switch {
	case run == nil:
		return ""
	case run.Pillar.Len() > 0:
		return fmt.Sprintf("%s with %s", run.Name, value.JSON(run.Pillar))
	}
	return run.Name
}

func (c *comparison) steps(at Change, then, now []*sim.Step, statuses bool) {
	byPlan := func(a, b *sim.Step) int { return a.Index - b.Index }
	slices.SortFunc(then, byPlan)
	slices.SortFunc(now, byPlan)
	var shared []*sim.Step // today's, in the order of the past
	pair(then, now, func(s *sim.Step) string { return s.Place }, func(a, b *sim.Step) {
		in := at
		if in.Step = cmp.Or(a, b).Label; a == nil || b == nil {
			c.add(in, "step", describeStep(a), describeStep(b))
			return
		}
		shared = append(shared, b)
		if c.values(in, "args", written(a), written(b)); statuses && a.Status() != b.Status() {
			c.add(in, "status", string(a.Status()), withCause(string(b.Status()), b.State().Result.Comment.String()))
		}
	})
	if !slices.IsSortedFunc(shared, byPlan) {
		c.add(at, "order", labels(shared), labels(slices.SortedFunc(slices.Values(shared), byPlan)))
	}
}

// written returns a step's arguments and conditions as its file gave them.
func written(step *sim.Step) value.Map {
	return sim.Arguments(step.Args, step.Kwargs).Merge(step.Hooks)
}

func describeStep(step *sim.Step) string {
	if step == nil {
		return ""
	}
	return fmt.Sprintf("%s %s", step.Fun, value.JSON(written(step)))
}

func labels(steps []*sim.Step) string {
	names := make([]string, len(steps))
	for i, step := range steps {
		names[i] = step.Label
	}
	return strings.Join(names, ", ")
}

func (c *comparison) values(at Change, path string, then, now value.Map) {
	shown := func(m value.Map, k value.Value) string {
		if v, ok := m.Lookup(k); ok {
			return string(value.JSON(value.MapStrings(v, c.secrets.Mark)))
		}
		return ""
	}
	for k := range then.Merge(now).All() {
		a, _ := then.Lookup(k)
		b, _ := now.Lookup(k)
		inThen, wasMap := a.(value.Map)
		if inNow, isMap := b.(value.Map); wasMap && isMap {
			c.values(at, fmt.Sprint(path, ".", k), inThen, inNow)
		} else if was, is := shown(then, k), shown(now, k); sim.WithoutIDs(was) != sim.WithoutIDs(is) {
			c.add(at, fmt.Sprint(path, ".", k), was, is)
		}
	}
}

// alike compares values as they are shown, so that a secret that has been replaced is no difference.
func alike(a, b value.Value) bool {
	return sim.WithoutIDs(string(value.JSON(a))) == sim.WithoutIDs(string(value.JSON(b)))
}
