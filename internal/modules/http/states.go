package http

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/natron/natron/internal/modules/file/pyre"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// minInterval keeps a waiting step from flooding the server and the journal.
const minInterval = 10 * time.Millisecond

type checkedRequest struct {
	Name       value.String   `arg:"name,required" help:"the address"`
	Match      *value.String  `arg:"match" help:"what the body must hold"`
	MatchType  string         `arg:"match_type" default:"string" help:"string, or pcre for a regular expression"`
	Status     []value.String `arg:"status" help:"the status code to expect, or a list of them"`
	StatusType string         `arg:"status_type" default:"string" help:"string or list, or pcre for a regular expression"`
	Interval   time.Duration  `arg:"request_interval" default:"1" help:"the pause between requests"`
	request
}

type queryStateArgs struct {
	checkedRequest
	WaitFor time.Duration `arg:"wait_for" help:"how long to keep trying"`
}

type waitStateArgs struct {
	checkedRequest
	WaitFor time.Duration `arg:"wait_for" default:"300" help:"how long to keep trying"`
}

func (f family) waitState(ctx context.Context, call *orchestrate.Call, args waitStateArgs) (orchestrate.Result, error) {
	return f.queryState(ctx, call, queryStateArgs(args))
}

func (f family) queryState(ctx context.Context, call *orchestrate.Call, args queryStateArgs) (orchestrate.Result, error) {
	want, err := args.expectation()
	if err != nil {
		return orchestrate.Result{}, err
	}
	if call.Test {
		_, err := args.build(ctx, args.Name)
		err = args.secrets(args.Name).Mask(err)
		return orchestrate.Result{Verdict: orchestrate.WouldChange, Comment: value.Str("The request would have been made.")}, err
	}
	deadline := call.Host.Now().Add(args.WaitFor)
	if call.Wake != nil {
		millis, _ := call.Wake.Memo.(value.Int)
		deadline = time.UnixMilli(int64(millis))
	}
	if args.WaitFor > 0 && args.Retries == nil {
		args.Retries = new(0) // the step repeats by itself, and holds no worker in between
	}
	got, err := f.send(ctx, args.Name, args.request)
	if err != nil {
		return orchestrate.Result{}, err
	}
	args.Text = true
	fields, fault := args.report(got, true)
	result := orchestrate.Result{Comment: value.Str(fmt.Sprintf("The response, with status %d, was as expected.", got.status)), Extra: value.NewMap(value.F("data", fields))}
	if fault = want.check(got, fault); fault == nil {
		return result, nil
	}
	if left := deadline.Sub(call.Host.Now()); left > 0 {
		return orchestrate.Result{Await: &orchestrate.Await{For: max(min(args.Interval, left), minInterval), Memo: value.Int(deadline.UnixMilli())}}, nil
	}
	result.Verdict, result.Comment = orchestrate.Failed, got.secrets.Outside(fault.Error())
	return result, nil
}

// expectation is what a state asks of a response.
type expectation struct {
	checkedRequest
	body, status []test
}

func (c checkedRequest) expectation() (want expectation, err error) {
	want.checkedRequest = c
	if c.Match == nil && len(c.Status) == 0 {
		return want, errors.New("give match or status, to say what a good response is")
	}
	if c.Match != nil {
		t, err := matcher(*c.Match, c.MatchType, strings.Contains)
		if err != nil {
			return want, fmt.Errorf("match: %w", err)
		}
		want.body = append(want.body, t)
	}
	for _, status := range c.Status {
		t, err := matcher(status, strings.Replace(c.StatusType, "list", "string", 1), strings.EqualFold)
		if err != nil {
			return want, fmt.Errorf("status: %w", err)
		}
		want.status = append(want.status, t)
	}
	return want, nil
}

type test func(got string) (bool, error)

func matcher(pattern value.String, kind string, compare func(got, want string) bool) (test, error) {
	switch kind {
	case "string":
		return func(got string) (bool, error) { return compare(got, pattern.Text()), nil }, nil
	case "pcre":
		re, err := pyre.Compile(pattern, 0)
		if err != nil {
			return nil, err
		}
		return re.Search, nil
	}
	return nil, fmt.Errorf("its type is %q, not string or pcre", kind)
}

// passes reports whether text passes one of the tests, or there are none.
func passes(tests []test, text string) (bool, error) {
	for _, t := range tests {
		if ok, err := t(text); ok || err != nil {
			return ok, err
		}
	}
	return tests == nil, nil
}

// check says what is wrong with a response. The fault is that of its report,
// which an expected status excuses.
func (e expectation) check(got response, fault error) error {
	if got.fault != nil {
		return got.fault
	}
	if ok, err := passes(e.status, strconv.Itoa(got.status)); !ok {
		return cmp.Or(err, fmt.Errorf("the status is %d, want %s", got.status, e.Status))
	}
	if fault != nil && (e.status == nil || got.status/100 == 2) {
		return fault
	}
	if ok, err := passes(e.body, got.body.Text()); !ok {
		return cmp.Or(err, fmt.Errorf("the response does not match %q", *e.Match))
	}
	return nil
}
