package runners

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type orchestrateArgs struct {
	Mods      []value.String `arg:"mods,required" help:"the runbooks, as a list or with commas"`
	Env       value.String   `arg:"saltenv" default:"base" help:"the environment to read them from"`
	Test      bool           `arg:"test" help:"say what would change, and change nothing"`
	Exclude   value.Value    `arg:"exclude" help:"SLS names, or a list of {id: ...} and {sls: ...}, to leave out"`
	Pillar    value.Map      `arg:"pillar" help:"laid over the master's own pillar"`
	PillarEnv string         `arg:"pillarenv" help:"the environment of the master's own pillar"`
}

// runOrchestrate checks its arguments and asks for a run with them in one spelling.
func runOrchestrate(_ context.Context, call *orchestrate.Call, a orchestrateArgs) (orchestrate.Result, error) {
	if call.Wake != nil {
		child := call.Wake.Runs[0]
		return orchestrate.Result{Verdict: verdict(child), Value: child.Return}, nil
	}
	mods, err := names(a.Mods)
	if err != nil {
		return orchestrate.Result{}, err
	}
	if mods.Len() == 0 {
		return orchestrate.Result{}, errors.New("mods names no runbook")
	}
	env, err := guard.Path(a.Env)
	if err != nil {
		return orchestrate.Result{}, err
	}
	exclude, ok := a.Exclude.(value.List)
	if text, isText := a.Exclude.(value.String); isText {
		exclude, err = names([]value.String{text})
	} else if !ok && a.Exclude != nil {
		_, err = coerce.As[value.List](a.Exclude)
	}
	request := orchestrate.Request{Kind: orchestrate.Runner, Fun: "state.orchestrate", Kwargs: value.NewMap(
		value.F("mods", mods), value.F("saltenv", value.Str(env)), value.F("test", value.Bool(a.Test || call.Test)),
		value.F("exclude", exclude), value.F("pillar", a.Pillar), value.F("pillarenv", value.Str(a.PillarEnv)),
	)}
	return orchestrate.Result{Await: &orchestrate.Await{Runs: []orchestrate.Request{request}}}, err
}

// names splits SLS names at commas. Outside text may complete a name, but may
// neither add one nor lead out of the folder that the author wrote.
func names(texts []value.String) (value.List, error) {
	var all []string
	for _, text := range texts {
		if text.Marks()&value.Secret != 0 {
			return value.List{}, fmt.Errorf("the name %s holds a secret, and the names of runbooks are shown", text)
		}
		if _, err := guard.Path(text); err != nil {
			return value.List{}, err
		}
		plain, err := guard.Pattern(text, glob.Meta+",")
		if err != nil {
			return value.List{}, err
		}
		for name := range strings.SplitSeq(plain, ",") {
			if name = strings.TrimSpace(name); name != "" {
				all = append(all, name)
			}
		}
	}
	return value.Strings(all...), nil
}

// Runbook is what a request for state.orchestrate asks for.
type Runbook struct {
	Mods           []string
	Env, PillarEnv string
	Test           bool
	Exclude        value.List
	Pillar         value.Map
}

// ReadRunbook checks the arguments of a request for state.orchestrate.
func ReadRunbook(ctx context.Context, host *orchestrate.Host, r orchestrate.Request) (Runbook, error) {
	call := orchestrate.Call{Host: host}
	result, err := call.Invoke(ctx, r.Kind, r.Fun, r.Args, r.Kwargs)
	if err != nil {
		return Runbook{}, err
	}
	args := result.Await.Runs[0].Kwargs
	mods, err := coerce.Strings(args.Get("mods"))
	return Runbook{
		Mods: mods, Env: args.Get("saltenv").(value.String).Text(), PillarEnv: args.Get("pillarenv").(value.String).Text(),
		Test: value.Truth(args.Get("test")), Exclude: args.Get("exclude").(value.List), Pillar: args.Get("pillar").(value.Map),
	}, err
}

func verdict(child orchestrate.Outcome) orchestrate.Verdict {
	if child.Status == orchestrate.StatusSucceeded {
		return orchestrate.OK
	}
	return orchestrate.Failed
}
