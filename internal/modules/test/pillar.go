package test

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type pillarArgs struct {
	named
	Present    []value.String `arg:"present" help:"keys that must be set, such as a:b"`
	Boolean    []value.String `arg:"boolean" help:"keys that must hold True or False"`
	Integer    []value.String `arg:"integer" help:"keys that must hold a whole number"`
	String     []value.String `arg:"string" help:"keys that must hold text"`
	Listing    []value.String `arg:"listing" help:"keys that must hold a list"`
	Dictionary []value.String `arg:"dictionary" help:"keys that must hold a map"`
	Verbose    bool           `arg:"verbose" help:"name the keys that pass, too"`
}

func checkPillar(_ context.Context, call *orchestrate.Call, args pillarArgs) (orchestrate.Result, error) {
	checks := []struct {
		keys []value.String
		like value.Value // nil for any type
	}{
		{args.Present, nil},
		{args.Boolean, value.Bool(false)},
		{args.Integer, value.Int(0)},
		{args.String, value.String{}},
		{args.Listing, value.List{}},
		{args.Dictionary, value.Map{}},
	}
	var faults, passes []string
	for _, check := range checks {
		for _, key := range check.keys {
			found, _, err := traverse.Lookup(call.Pillar, key, traverse.Delimiter)
			if err != nil {
				return orchestrate.Result{}, err
			}
			switch got, want := value.TypeName(found), value.TypeName(check.like); {
			case found == nil:
				faults = append(faults, fmt.Sprintf("Pillar key %q is missing.", key))
			case check.like != nil && got != want:
				faults = append(faults, fmt.Sprintf("Pillar key %q is %s, not %s.", key, got, want))
			default:
				passes = append(passes, fmt.Sprintf("Pillar key %q is %s.", key, got))
			}
		}
	}
	if len(faults)+len(passes) == 0 {
		return orchestrate.Result{}, errors.New("no keys to check: give present, boolean, integer, string, listing or dictionary")
	}
	var result orchestrate.Result
	if len(faults) > 0 {
		result.Verdict = orchestrate.Failed
	}
	lines := faults
	if args.Verbose {
		lines = append(lines, passes...)
	}
	result.Comment = value.MarkedStr(strings.Join(lines, "\n"), value.Outside)
	return result, nil
}
