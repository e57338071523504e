package orchestrate

import (
	"fmt"
	"slices"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/value"
)

// Verdict is how a function ended.
type Verdict uint8

// Verdicts are stored: never renumber them.
const (
	OK     Verdict = iota // Salt's result: True
	Failed                // Salt's result: False
	// WouldChange is for test mode, where Salt's result is None.
	WouldChange
)

// Result is what a function returns. The zero Result is a success that changed nothing.
type Result struct {
	Verdict Verdict `pack:"verdict"`
	// Comment says what a state did, or why any function failed.
	Comment value.String `pack:"comment"`
	// Changes is what a state changed, or would change.
	Changes value.Map `pack:"changes"`
	// Value is what a module, runner or wheel function returns.
	Value value.Value `pack:"value"`
	// Retcode is Salt's exit code for a failure, where it is not just 1.
	Retcode int `pack:"retcode"`
	// Extra holds further keys of a state's result in Salt's shape, such as "warnings".
	Extra value.Map `pack:"extra"`
	// Await, if set, means that the function is not done. It is called again,
	// with [Call.Wake], once what it awaits has come. Waiting holds no goroutine.
	Await *Await `pack:"await"`
}

// keeping returns the result with the secrets among the inputs marked wherever it
// repeats them, since a path or an error's text does not carry marks.
func (r Result) keeping(inputs ...value.Value) Result {
	if !slices.ContainsFunc(inputs, func(v value.Value) bool { return value.Marks(v)&value.Secret != 0 }) {
		return r
	}
	var secrets guard.Secrets
	secrets.Add(inputs...)
	r.Comment, r.Value = secrets.Mark(r.Comment), value.MapStrings(r.Value, secrets.Mark)
	r.Changes = value.MapStrings(r.Changes, secrets.Mark).(value.Map)
	return r
}

// Return is the result of a function that returns v.
func Return(v value.Value) Result { return Result{Value: v} }

// Failf is the result of a function that failed, with the reason. The reason is
// marked as outside text, as it may quote some.
func Failf(format string, args ...any) Result {
	return Result{Verdict: Failed, Comment: value.MarkedStr(fmt.Sprintf(format, args...), value.Outside)}
}

// warned returns the result with more warnings, which may quote outside text.
func (r Result) warned(warnings ...string) Result {
	for _, warning := range warnings {
		list, _ := r.Extra.Get("warnings").(value.List)
		r.Extra = r.Extra.With("warnings", list.Append(value.MarkedStr(warning, value.Outside)))
	}
	return r
}
