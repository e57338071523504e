package test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func states() []orchestrate.Function {
	const state = orchestrate.State
	return []orchestrate.Function{
		orchestrate.Define(about(state, "test.succeed_without_changes", "Succeed, and report no changes.", "test.nop"), fixed(orchestrate.OK, value.Map{})),
		orchestrate.Define(about(state, "test.succeed_with_changes", "Succeed, and report made-up changes."), fixed(orchestrate.OK, pretended())),
		orchestrate.Define(about(state, "test.fail_without_changes", "Fail, and report no changes."), fixed(orchestrate.Failed, value.Map{})),
		orchestrate.Define(about(state, "test.fail_with_changes", "Fail, and report made-up changes."), fixed(orchestrate.Failed, pretended())),
		orchestrate.Define(about(state, "test.configurable_test_state", "End as the arguments say."), configurable),
		orchestrate.Define(about(state, "test.show_notification", "Succeed, with a text as the comment."), showNotification),
		orchestrate.Define(about(state, "test.check_pillar", "Fail unless pillar has these keys, with these types."), checkPillar),
		orchestrate.Define(about(state, "test.mod_watch", "Report that a watched step changed."), modWatch),
	}
}

// pretended is the change that Salt's test states report.
func pretended() value.Map {
	return value.NewMap(value.F("testing", value.NewMap(
		value.F("old", value.Str("Unchanged")),
		value.F("new", value.Str("Something pretended to change")),
	)))
}

type named struct {
	Name value.Value `arg:"name" help:"the step's name"`
}

type fixedArgs struct {
	named
	Comment *value.String `arg:"comment" help:"the comment to report"`
	Ignored value.Map     `arg:"**" help:"accepted, and unused"`
}

func fixed(verdict orchestrate.Verdict, changes value.Map) func(context.Context, *orchestrate.Call, fixedArgs) (orchestrate.Result, error) {
	return func(_ context.Context, call *orchestrate.Call, args fixedArgs) (orchestrate.Result, error) {
		result := orchestrate.Result{Verdict: verdict, Changes: changes, Comment: value.Str("Success!")}
		if args.Comment != nil {
			result.Comment = *args.Comment
		} else if verdict == orchestrate.Failed {
			result.Comment = value.Str("Failure!")
		}
		if call.Test && changes.Len() > 0 {
			result.Verdict = orchestrate.WouldChange
		}
		return result, nil
	}
}

type configurableArgs struct {
	named
	Changes  string         `arg:"changes" default:"True" help:"whether to report changes: True, False or Random"`
	Result   string         `arg:"result" default:"True" help:"whether to succeed: True, False or Random"`
	Comment  value.String   `arg:"comment" help:"the comment to report"`
	Warnings []value.String `arg:"warnings" help:"warnings to report"`
}

func configurable(_ context.Context, call *orchestrate.Call, args configurableArgs) (orchestrate.Result, error) {
	changed, err := choose("changes", args.Changes)
	if err != nil {
		return orchestrate.Result{}, err
	}
	succeeded, err := choose("result", args.Result)
	if err != nil {
		return orchestrate.Result{}, err
	}
	result := orchestrate.Result{Comment: args.Comment}
	if changed {
		result.Changes = pretended()
	}
	switch {
	case call.Test && changed:
		result.Verdict = orchestrate.WouldChange
	case !call.Test && !succeeded:
		result.Verdict = orchestrate.Failed
	}
	if args.Warnings != nil {
		warnings := make([]value.Value, len(args.Warnings))
		for i, warning := range args.Warnings {
			warnings[i] = warning
		}
		result.Extra = value.NewMap(value.F("warnings", value.NewList(warnings...)))
	}
	return result, nil
}

func choose(name, choice string) (bool, error) {
	if strings.EqualFold(choice, "random") {
		return rand.N(2) == 0, nil
	}
	chosen, err := coerce.Bool(value.Str(choice))
	if err != nil {
		return false, fmt.Errorf("argument %q: %w, or Random", name, err)
	}
	return chosen, nil
}

type notificationArgs struct {
	named
	Text    value.String `arg:"text,required" help:"what to show"`
	Ignored value.Map    `arg:"**" help:"accepted, and unused"`
}

func showNotification(_ context.Context, _ *orchestrate.Call, args notificationArgs) (orchestrate.Result, error) {
	return orchestrate.Result{Comment: args.Text}, nil
}

type watchArgs struct {
	named
	Result  string       `arg:"result" default:"True" help:"whether to succeed: True, False or Random"`
	Comment value.String `arg:"comment" default:"Watch statement fired." help:"the comment to report"`
	Changes value.Value  `arg:"changes" help:"the changes to report, as a map; False for none"`
	Ignored value.Map    `arg:"**" help:"the watching step's other arguments"`
}

func modWatch(_ context.Context, call *orchestrate.Call, args watchArgs) (orchestrate.Result, error) {
	result := orchestrate.Result{Comment: args.Comment}
	if changes, ok := args.Changes.(value.Map); ok {
		result.Changes = changes
	} else if args.Changes != value.Bool(false) {
		result.Changes = value.NewMap(value.F("Requisites with changes", value.Marked(value.Strings(call.Changed...), value.Outside)))
	}
	succeeded, err := choose("result", args.Result)
	if !succeeded {
		result.Verdict = orchestrate.Failed
	}
	return result, err
}
