package orchestrate

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/natron/natron/value"
)

// Kind is a namespace of functions: the state cmd.run is not the module cmd.run.
type Kind string

// The kinds are Salt's.
const (
	State  Kind = "state"  // a step of an SLS file
	Module Kind = "module" // salt['a.b'] in a template, or a job for a minion
	Runner Kind = "runner" // runs on the master
	Wheel  Kind = "wheel"  // manages the master
)

// About describes a function to [Define].
type About struct {
	Kind Kind
	// Name is "family.function". Aliases are further names for it.
	Name    string
	Aliases []string
	Help    string
	// ReadOnly promises that the function changes nothing, so dry runs may call it.
	ReadOnly bool
	// Idempotent promises that a call cut off by a crash may simply be repeated.
	Idempotent bool
	// Unsupported lists arguments that Salt honours and this function does not.
	// Giving one is an error that says so.
	Unsupported []string
}

// Function is a state, module, runner or wheel function. [Define] makes one.
type Function struct {
	About
	signature func() *signature
	run       func(context.Context, *Call, reflect.Value) (Result, error)
}

// Define makes a function whose arguments are the fields of the struct A, in
// order. Tags declare each one:
//
//	Path  value.String  `arg:"name,required" help:"the file to write"`
//	Tries int           `arg:"tries|attempts" default:"3" help:"how often to try"`
//	Rest  value.List    `arg:"*"`  // further positional arguments
//	Named value.Map     `arg:"**"` // further named arguments
//
// A field is a bool, int, float64, string, [time.Duration] (seconds, or text
// such as "5m"), [value.String], [value.List], [value.Map] or [value.Value]; a
// slice of string or value.String, which also takes a single item; or a pointer
// to one of these, which stays nil unless the argument is given. A string field
// drops its text's marks, so take a value.String for anything that reaches a
// shell, a path or the result. Embedded structs add their fields.
//
// An error from run fails the call, and so does a panic. Define itself panics if
// A is not such a struct.
func Define[A any](about About, run func(ctx context.Context, call *Call, args A) (Result, error)) Function {
	return Function{about, declare(reflect.TypeFor[A]()), func(ctx context.Context, call *Call, args reflect.Value) (Result, error) {
		return run(ctx, call, *args.Addr().Interface().(*A))
	}}
}

// Declare is [Define] for a function whose arguments are known only while the program
// runs. run is given, by name, those that are not null, as they came: a parameter's Type
// is only shown, and its Default is text.
func Declare(about About, params []Param, run func(ctx context.Context, call *Call, args value.Map) (Result, error)) Function {
	params = slices.Clone(params)
	return Function{about, sync.OnceValue(func() *signature { return untyped(params) }), func(ctx context.Context, call *Call, bound reflect.Value) (Result, error) {
		var args value.MapBuilder
		for i, p := range params {
			if v, given := reflect.TypeAssert[value.Value](bound.Field(i)); given {
				args.Set(p.Name, v)
			} else if p.Required {
				return Result{}, fmt.Errorf("argument %q is null", p.Name)
			}
		}
		return run(ctx, call, args.Map())
	}}
}

// Param describes one argument of a function.
type Param struct {
	// Name is "*" for further positional arguments, and "**" for further named ones.
	Name     string
	Aliases  []string
	Type     string
	Default  string
	Required bool
	Help     string
}

// Params lists the function's arguments in order.
func (f Function) Params() []Param {
	fields := f.signature().fields
	params := make([]Param, len(fields))
	for i, field := range fields {
		params[i] = field.Param
	}
	return params
}

// declares reports whether the function has an argument of this name. The zero Function has none.
func (f Function) declares(name string) bool {
	if f.signature == nil {
		return false
	}
	_, ok := f.signature().byName[name]
	return ok
}

// accepts is like declares, but also true if the function takes any named argument.
func (f Function) accepts(name string) bool {
	return f.declares(name) || f.signature != nil && f.signature().named >= 0
}

// Call is one call of a function: its run's context, and its way to the rest of natron.
type Call struct {
	Context
	Host *Host
	// ID and SLS name the step that makes the call, if a step does.
	ID, SLS string
	// ByHand is set in a run that a user asked for, and not a rule or another run.
	ByHand bool
	// Wake is set when the function is called again after [Result.Await].
	Wake *Wake
	// Changed lists the steps that this one watches and that have changed, each as "family: id".
	Changed []string
	// Prior is the step's failed result in an earlier attempt, if the run is being retried.
	Prior *Result
	// Since is when the step's requisites began, or else the step before it.
	Since time.Time
	// Emit sends an event on the run's behalf. It is nil where there is no bus.
	Emit func(ctx context.Context, tag string, data value.Map) error

	steps value.Map
}
