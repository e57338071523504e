package cmd

import (
	"errors"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/shell"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func readStateful(v value.Value) (stateful bool, testName value.String, err error) {
	switch v := v.(type) {
	case nil:
		return false, testName, nil
	case value.List:
		_, named, err := callargs.Split(v)
		if err == nil && named.Has("test_name") {
			testName, err = coerce.Text(named.Get("test_name"))
		}
		return v.Len() > 0, testName, err
	}
	stateful, err = coerce.Bool(v)
	return stateful, testName, err
}

// reinterpret takes a result's changes and comment from what a stateful command printed.
func reinterpret(result orchestrate.Result, out outcome) orchestrate.Result {
	if strings.TrimSpace(out.stdout.Text()) == "" {
		result.Changes = value.Map{}
		if out.stderr.Len() > 0 {
			result.Comment = out.stderr
		}
		return result
	}
	report, rest, err := readReport(out.stdout)
	changed := false
	if err == nil && report.Has("changed") {
		changed, err = coerce.Bool(report.Get("changed"))
	}
	if err != nil {
		result.Verdict = orchestrate.Failed
		result.Comment = out.secrets.Outside(fmt.Sprintf("The output of a stateful command must be a JSON object, or end with a line such as changed=yes: %v", err))
		return result
	}
	report, _ = value.MapStrings(report, out.secrets.Mark).(value.Map)
	if report.Has("comment") {
		result.Comment = pyfmt.Str(report.Get("comment"))
	}
	result.Changes = value.Map{}
	if changed {
		result.Changes = traverse.Overlay(out.fields(), report.Without("comment")).With("stdout", rest)
	}
	return result
}

// readReport splits output into the command's report and what came before it.
func readReport(stdout value.String) (report value.Map, rest value.String, err error) {
	text := strings.TrimRight(stdout.Text(), "\r\n\t ")
	if v, err := value.ParseJSON(text, value.Outside); err == nil {
		report, err = coerce.As[value.Map](v)
		return report, stdout.Slice(0, 0), err
	}
	lastLine := strings.LastIndexByte(text, '\n')
	words, err := shell.Split(value.Str(text[lastLine+1:]))
	if err != nil {
		return report, rest, errors.New("its quotes do not match")
	}
	var fields value.MapBuilder
	for _, word := range words {
		k, v, ok := strings.Cut(word.Text(), "=")
		if !ok {
			return report, rest, fmt.Errorf("%q is not name=value", k)
		}
		fields.Put(value.MarkedStr(k, value.Outside), value.MarkedStr(v, value.Outside))
	}
	return fields.Map(), stdout.Slice(0, max(lastLine, 0)), nil
}
