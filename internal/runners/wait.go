package runners

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func waitingStep(name, help string) orchestrate.About {
	return orchestrate.About{Kind: orchestrate.State, Name: name, Help: help, Idempotent: true}
}

func foreseen(format string, args ...any) orchestrate.Result {
	return orchestrate.Result{Verdict: orchestrate.WouldChange, Comment: value.MarkedStr(fmt.Sprintf(format, args...), value.Outside)}
}

type eventArgs struct {
	Tag     value.String  `arg:"name,required" help:"the tag, or a glob"`
	IDs     *[]string     `arg:"id_list" help:"await one event for each of these; without it, one event is enough"`
	Field   string        `arg:"event_id" default:"id" help:"the field of the event's data that id_list is compared with"`
	Timeout time.Duration `arg:"timeout" default:"300" help:"how long to wait; 0 is for ever"`
	Match   string        `arg:"match" help:"an expression that the event must satisfy, over tag, data, pillar, steps and event"`
	Node    string        `arg:"node" default:"master" help:"only master"`
}

func waitForEvent() orchestrate.Function {
	about := waitingStep("salt.wait_for_event", "Wait for events, counting those since the step's requisites began, or else the step before it.")
	return orchestrate.Define(about, func(_ context.Context, call *orchestrate.Call, a eventArgs) (orchestrate.Result, error) {
		var ids []string
		if a.IDs != nil {
			ids = slices.Compact(slices.Sorted(slices.Values(*a.IDs)))
		}
		tag, err := guard.Pattern(a.Tag, glob.Meta)
		switch {
		case call.Wake != nil:
			return a.finish(call.Wake, ids), nil
		case err != nil:
			return orchestrate.Result{}, err
		case a.Node != "master":
			return orchestrate.Result{}, fmt.Errorf("node is %q, and only the master's events can be awaited", a.Node)
		case call.Test:
			return foreseen("Would wait for the event %s", a.Tag), nil
		case a.IDs != nil && len(ids) == 0:
			return orchestrate.Result{Comment: value.Str("id_list is empty, so there is nothing to wait for")}, nil
		}
		return orchestrate.Result{Await: &orchestrate.Await{For: a.Timeout, Events: &orchestrate.EventWait{
			Tag: tag, IDs: ids, Field: a.Field, Match: a.Match, Steps: call.Vars().Get("steps").(value.Map), Since: call.Since,
		}}}, nil
	})
}

func (a eventArgs) finish(wake *orchestrate.Wake, ids []string) orchestrate.Result {
	result := orchestrate.Result{Comment: value.Str("All events were seen")}
	switch {
	case wake.Expired && len(wake.Missing) > 0:
		result = orchestrate.Failf("No event %s came within %s from %s", a.Tag, a.Timeout, strings.Join(wake.Missing, ", "))
	case wake.Expired:
		result = orchestrate.Failf("No event %s came within %s", a.Tag, a.Timeout)
	}
	if seen := slices.DeleteFunc(ids, func(id string) bool { return slices.Contains(wake.Missing, id) }); len(seen) > 0 {
		result.Changes = value.NewMap(value.F("minions_seen", value.Marked(value.Strings(seen...), value.Outside)))
	}
	result.Extra = value.NewMap(value.F("events", wake.Events))
	return result
}

type sleepArgs struct {
	Name     value.String   `arg:"name" help:"how long, unless duration says"`
	Duration *time.Duration `arg:"duration|seconds|length" help:"how long: seconds, or such as 90s, 5m or 2d"`
}

func sleep() orchestrate.Function {
	about := waitingStep("natron.sleep", "Wait for a time. The wait holds no worker, and a restart of the master does not start it anew.")
	return orchestrate.Define(about, func(_ context.Context, call *orchestrate.Call, a sleepArgs) (orchestrate.Result, error) {
		if a.Duration == nil {
			named, err := coerce.Duration(a.Name)
			if err != nil {
				return orchestrate.Result{}, errors.New("say how long, as in `duration: 5m`")
			}
			a.Duration = &named
		}
		switch {
		case call.Test:
			return foreseen("Would sleep for %s", a.Duration), nil
		case call.Wake == nil && *a.Duration > 0:
			return orchestrate.Result{Await: &orchestrate.Await{For: *a.Duration}}, nil
		}
		return orchestrate.Result{Comment: value.Str("Slept for " + a.Duration.String())}, nil
	})
}

type approvalArgs struct {
	Question  value.String   `arg:"name,required" help:"the question"`
	Approvers []value.String `arg:"approvers" help:"the users and groups who may decide, other than whoever started the run; without it, anyone who may use the master"`
	Timeout   time.Duration  `arg:"timeout" help:"fail if nobody has decided within this time; by default it waits for ever"`
}

func approval() orchestrate.Function {
	about := waitingStep("natron.approval", "Wait until someone runs `natron runs approve` or `reject`. Its changes say who decided, when and why.")
	return orchestrate.Define(about, func(_ context.Context, call *orchestrate.Call, a approvalArgs) (orchestrate.Result, error) {
		switch {
		case call.Test:
			return foreseen("Would ask: %s", a.Question), nil
		case call.Wake != nil && call.Wake.Decision == nil:
			return orchestrate.Failf("Nobody decided within %s", a.Timeout), nil
		case call.Wake != nil:
			return decided(call.Wake.Decision), nil
		}
		asked := &orchestrate.Approval{Question: a.Question}
		for _, approver := range a.Approvers {
			name, err := guard.Trusted(approver, "would choose who may approve")
			if err != nil {
				return orchestrate.Result{}, err
			}
			asked.Approvers = append(asked.Approvers, name)
		}
		return orchestrate.Result{Await: &orchestrate.Await{Approval: asked, For: a.Timeout}}, nil
	})
}

func decided(d *orchestrate.Decision) orchestrate.Result {
	result, word := orchestrate.Result{}, "Approved"
	if !d.Approved {
		result.Verdict, word = orchestrate.Failed, "Rejected"
	}
	result.Comment = value.MarkedStr(fmt.Sprintf("%s by %s: %s", word, d.By, cmp.Or(d.Reason, "no reason given")), value.Outside)
	result.Changes = value.NewMap(
		value.F("approved", value.Bool(d.Approved)), value.F("by", value.MarkedStr(d.By, value.Outside)),
		value.F("at", value.Str(d.At.Format(time.RFC3339))), value.F("reason", value.MarkedStr(d.Reason, value.Outside)),
	)
	return result
}
