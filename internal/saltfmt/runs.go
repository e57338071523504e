package saltfmt

import (
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Orchestration returns the request for a run of runbooks.
func Orchestration(mods []string, pillar value.Map) orchestrate.Request {
	request := orchestrate.Request{Kind: orchestrate.Runner, Fun: "state.orchestrate", Args: value.Strings(strings.Join(mods, ","))}
	if pillar.Len() > 0 {
		request.Kwargs = value.NewMap(value.F("pillar", pillar))
	}
	return request
}

// IsOrchestration reports whether a request runs runbooks, under any of Salt's names for that.
func IsOrchestration(r orchestrate.Request) bool {
	return r.Kind == orchestrate.Runner && (r.Fun == "state.orchestrate" || r.Fun == "state.orch" || r.Fun == "state.sls")
}

// Describe names a request in a word or two: its runbooks, or else its function.
func Describe(r orchestrate.Request) string {
	mods := r.Kwargs.Get("mods")
	if r.Args.Len() > 0 {
		mods = r.Args.At(0)
	}
	names, err := coerce.Texts(mods)
	if err != nil || !IsOrchestration(r) {
		return r.Fun
	}
	shown := make([]string, len(names))
	for i, name := range names {
		shown[i] = name.String()
	}
	return strings.Join(shown, ",")
}

// Return is what Salt returns for a request that has ended. The run is nil if it
// never had a plan, and errs then say why.
func Return(master string, r orchestrate.Request, run *orchestrate.Run, errs []string) value.Value {
	switch {
	case IsOrchestration(r) && run == nil:
		return highstate(master, value.Marked(value.Strings(errs...), value.Outside), false)
	case IsOrchestration(r):
		return highstate(master, States(run), run.Status() == orchestrate.StatusSucceeded)
	case run == nil:
		return value.MarkedStr(strings.Join(errs, "\n"), value.Outside)
	}
	return Returned(run.Step(0).Result)
}

// Returned is what Salt shows for a function's result: its value, or else why it failed.
func Returned(result orchestrate.Result) value.Value {
	if result.Verdict == orchestrate.Failed && result.Value == nil {
		return result.Comment
	}
	return result.Value
}

func highstate(master string, states value.Value, ok bool) value.Map {
	retcode := value.Int(1)
	if ok {
		retcode = 0
	}
	return value.NewMap(
		value.F("data", value.NewMap(value.F(master, states))),
		value.F("outputter", value.Str("highstate")),
		value.F("retcode", retcode),
	)
}

// RunStarted returns Salt's event for the start of a runner or wheel function.
// Other kinds have none.
func RunStarted(id string, r orchestrate.Request, user string) (tag string, data value.Map, ok bool) {
	tag, fields := runEvent(id, r, user, "new")
	return tag, value.NewMap(fields...), tag != ""
}

// RunEnded returns Salt's event for the end of a runner or wheel function.
func RunEnded(r orchestrate.Request, user string, o orchestrate.Outcome) (tag string, data value.Map, ok bool) {
	tag, fields := runEvent(o.Run, r, user, "ret")
	fields = append(fields, value.F("return", o.Return), value.F("success", value.Bool(o.Status == orchestrate.StatusSucceeded)))
	return tag, value.NewMap(fields...), tag != ""
}

func runEvent(id string, r orchestrate.Request, user, stage string) (string, []value.Field) {
	var tag string
	switch r.Kind {
	case orchestrate.Runner:
		tag = "salt/run/" + id + "/" + stage
	case orchestrate.Wheel:
		tag = "salt/wheel/" + id + "/" + stage
	default:
		return "", nil
	}
	args := r.Args
	if r.Kwargs.Len() > 0 {
		args = args.Append(r.Kwargs)
	}
	return tag, append(make([]value.Field, 0, 6),
		value.F("fun", value.Str(string(r.Kind)+"."+r.Fun)),
		value.F("jid", value.Str(id)),
		value.F("user", value.Str(user)),
		value.F("fun_args", args),
	)
}

// Standouts lists the steps of a run that have failed or are waiting, each with
// its id and a comment. One that waits for approval has its question too.
func Standouts(run *orchestrate.Run) value.List {
	if run == nil {
		return value.List{}
	}
	var steps []value.Value
	for i, step := range run.Plan().Steps {
		state := run.Step(i)
		entry := func(comment value.String) value.Map {
			return value.NewMap(value.F("id", value.Str(step.ID)), value.F("phase", value.Str(string(state.Phase))), value.F("comment", comment))
		}
		switch {
		case state.Await != nil && state.Await.Approval != nil:
			steps = append(steps, entry(value.Str(Awaits(state))).With("question", state.Await.Approval.Question))
		case state.Await != nil:
			steps = append(steps, entry(value.Str(Awaits(state))))
		case state.Result.Verdict == orchestrate.Failed && !state.Hidden:
			steps = append(steps, entry(state.Result.Comment))
		}
	}
	return value.NewList(steps...)
}
