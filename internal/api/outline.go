package api

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/access/policy"
	"github.com/natron/natron/internal/history"
	"github.com/natron/natron/internal/sim"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// awaited is the status of a minion that has no answer yet.
const awaited orchestrate.MinionStatus = "awaited"

// Outline is a run without its data. Its size does not grow with its minions or their output.
type Outline struct {
	RunSummary
	Errors []string `json:"errors,omitempty"`
	Test   bool     `json:"test,omitempty"`
	// Input has the start of a job's target and arguments, or of the first few values in a runbook's pillar.
	Input value.Map `json:"input,omitzero"`
	// May has those of approve, cancel and retry that the caller's scopes allow.
	May   []policy.Verb `json:"may"`
	Steps []StepOutline `json:"steps"`
	// Asking has a few of the runs below it, at any depth, that wait for approval.
	Asking []RunSummary `json:"asking,omitempty"`
}

// StepOutline is how a step stands.
type StepOutline struct {
	ID  string `json:"id"`
	Fun string `json:"fun"`
	// Status is pending, running, waiting, succeeded, failed or skipped.
	Status     sim.Status  `json:"status"`
	Parallel   bool        `json:"parallel,omitempty"`
	Requisites []Requisite `json:"requisites,omitempty"`
	Started    time.Time   `json:"started,omitzero"`
	Ended      time.Time   `json:"ended,omitzero"`
	// Brief is what it waits for, or else the first line of what it said.
	Brief   string `json:"brief,omitempty"`
	Changed bool   `json:"changed,omitempty"`
	// WouldChange marks a step of a dry run that has something to do.
	WouldChange bool      `json:"would_change,omitempty"`
	Question    *Question `json:"question,omitempty"`
	// Minions and Runs count, by status, those that it targets and those that it started.
	Minions map[orchestrate.MinionStatus]int `json:"minions,omitempty"`
	Runs    map[orchestrate.Status]int       `json:"runs,omitempty"`
}

// Question is an approval that waits.
type Question struct {
	Text      value.String `json:"text"`
	Approvers []string     `json:"approvers,omitempty"`
	Until     time.Time    `json:"until,omitzero"`
	// Barred says why the caller cannot approve it.
	Barred string `json:"barred,omitempty"`
}

// Context is what a run was given, and its files as they were rendered.
type Context struct {
	Request Request   `json:"request"`
	Env     string    `json:"saltenv,omitempty"`
	Pillar  value.Map `json:"pillar"`
	Opts    value.Map `json:"opts"`
	Sources []Source  `json:"rendered,omitempty"`
}

func (s *server) outline(w http.ResponseWriter, r *http.Request) error {
	run, err := s.visibleRun(r)
	if err != nil {
		return err
	}
	origin, err := s.origin(r.Context(), run.Summary)
	if err != nil {
		return err
	}
	out := Outline{
		RunSummary: summaryOf(run.Summary), Errors: run.Errors, Input: inputOf(run.Opened.Request), Steps: []StepOutline{},
		May: permitted(caller(r), origin.Rule, policy.Approve, policy.Cancel, policy.Retry),
	}
	if run.Machine == nil {
		return reply(w, out)
	}
	out.Test, out.Asking = run.Machine.Context().Test, summariesOf(s.askingBelow(run.Summary))
	shown, children := shownSteps(run.Machine), s.childrenOf(run)
	for _, i := range shown {
		step := outlineOf(run, i, answersOf(run, i), children[i])
		step.Requisites = requisitesOf(run.Machine, i, shown)
		if step.Question != nil {
			if err := s.mayDecide(caller(r), true, run, run.Machine.Step(i).Await.Approval); err != nil {
				step.Question.Barred = err.Error()
			}
		}
		out.Steps = append(out.Steps, step)
	}
	return reply(w, out)
}

func (s *server) askingBelow(run history.Summary) (asking []history.Summary) {
	const most = 5
	if run.Status.Ended() {
		return nil
	}
	for _, child := range s.Driver.History().Summaries(run.Children) {
		if len(child.Asking) > 0 {
			asking = append(asking, child)
		}
		if asking = append(asking, s.askingBelow(child)...); len(asking) >= most {
			return asking[:most]
		}
	}
	return asking
}

func inputOf(r orchestrate.Request) (input value.Map) {
	const most, longest = 4, 48
	if target := r.Job.Get("tgt"); target != nil {
		input = input.With("Target", value.Str(plain(target, longest)))
		if args := words(r.Args); args != "" {
			input = input.With("Arguments", value.Str(args))
		}
	}
	pillar, _ := r.Kwargs.Get("pillar").(value.Map)
	for name, v := range pillar.All() {
		if input.Len() == most {
			break
		}
		input = input.With(plain(name, longest), value.Str(plain(v, longest)))
	}
	return input
}

// plain returns the start of a value, with its secrets masked and a string unquoted.
func plain(v value.Value, most int) string {
	if text, ok := v.(value.String); ok {
		return clip(text.String(), most)
	}
	return clip(string(value.JSON(v)), most)
}

// words returns the start of a job's arguments, without the named ones.
func words(args value.List) string {
	const most = 80
	var texts []string
	for _, arg := range within(args.Items(), window{limit: most}) {
		if _, named := arg.(value.Map); !named {
			texts = append(texts, plain(arg, most))
		}
	}
	return clip(strings.Join(texts, " "), most)
}

func outlineOf(run *history.Run, i int, answers []Answer, children []history.Summary) StepOutline {
	step, state := &run.Machine.Plan().Steps[i], run.Machine.Step(i)
	out := StepOutline{
		ID: cmp.Or(step.ID, run.Name), Fun: step.Fun, Status: sim.StatusOf(step, state, run.Status), Parallel: step.Parallel,
		Started: state.Start, Ended: state.End, Changed: state.Result.Changes.Len() > 0,
		WouldChange: state.Result.Verdict == orchestrate.WouldChange,
		Brief:       brief(cmp.Or(stepOf(run.Machine, i).Awaits, state.Result.Comment.String())),
		Minions:     map[orchestrate.MinionStatus]int{}, Runs: map[orchestrate.Status]int{},
	}
	if run.Opened.Request.Job.Len() > 0 {
		out.ID = run.Name // and not that of the runner which sends the job
	}
	if await := state.Await; await != nil && await.Approval != nil {
		out.Question = &Question{Text: await.Approval.Question, Approvers: await.Approval.Approvers}
		if await.For > 0 {
			out.Question.Until = state.Since.Add(await.For)
		}
	}
	for _, a := range answers {
		out.Minions[a.Status]++
	}
	for _, child := range children {
		out.Runs[child.Status]++
	}
	return out
}

// brief returns the start of a text's first line.
func brief(text string) string { return clip(text, 200) }

func clip(text string, most int) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if len(line) > most {
		return strings.ToValidUTF8(line[:most], "") + "…"
	}
	return line
}

// childrenOf returns the runs that each step of a run started.
func (s *server) childrenOf(run *history.Run) map[int][]history.Summary {
	children := map[int][]history.Summary{}
	for _, child := range s.Driver.History().Summaries(run.Children) {
		children[child.Step] = append(children[child.Step], child)
	}
	return children
}

// answersOf returns one answer for each minion of a step: that of the last job that went to it.
func answersOf(run *history.Run, step int) (answers []Answer) {
	seen := map[string]bool{}
	add := func(a Answer) {
		if !seen[a.Minion] {
			seen[a.Minion], answers = true, append(answers, a)
		}
	}
	for _, job := range slices.Backward(run.Jobs) {
		if job.Step != step {
			continue
		}
		for _, a := range jobOf(run, job).Answers {
			add(a)
		}
		status := awaited
		if run.Status.Ended() {
			status = orchestrate.MinionUnknown
		}
		for _, id := range job.Minions {
			add(Answer{JID: job.ID, Minion: id, Status: status})
		}
	}
	return answers
}

func (s *server) showContext(w http.ResponseWriter, r *http.Request) error {
	run, err := s.visibleRun(r)
	if err != nil {
		return err
	}
	return reply(w, contextOf(run))
}

func contextOf(run *history.Run) Context {
	r := run.Opened.Request
	out := Context{Request: Request{r.Kind, r.Fun, r.Args, r.Kwargs, r.Job}}
	if run.Machine == nil {
		return out
	}
	given := run.Machine.Context()
	out.Env, out.Pillar, out.Opts = given.Env, given.Pillar, given.Opts
	for _, source := range run.Machine.Plan().Sources {
		out.Sources = append(out.Sources, Source(source))
	}
	return out
}
