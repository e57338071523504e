// Package calltest calls the functions of a family from its tests, with arguments
// written in YAML. In them «this» is outside text, and ‹this› is a secret.
package calltest

import (
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// Caller makes calls of one kind.
type Caller struct {
	*orchestrate.Call
	Kind orchestrate.Kind
}

// NewCall returns a call that can reach the functions, and has nothing in its context.
func NewCall(functions ...orchestrate.Function) *orchestrate.Call {
	host := &orchestrate.Host{Functions: orchestrate.NewRegistry(functions...), Renderer: renderers.New(renderers.Options{}), Now: time.Now}
	return &orchestrate.Call{Host: host}
}

// New returns a caller of the functions in the environment base.
func New(kind orchestrate.Kind, functions []orchestrate.Function) Caller {
	call := NewCall(functions...)
	call.Env = "base"
	return Caller{call, kind}
}

// Try calls a function with named arguments, written as a YAML map without its braces.
func (c Caller) Try(t testing.TB, name, kwargs string) (orchestrate.Result, error) {
	t.Helper()
	named, _ := Marked(valuetest.Map(t, "{"+kwargs+"}")).(value.Map)
	return c.Invoke(t.Context(), c.Kind, name, value.List{}, named)
}

// Do is [Caller.Try] for a call that must not end in an error.
func (c Caller) Do(t testing.TB, name, kwargs string) orchestrate.Result {
	t.Helper()
	result, err := c.Try(t, name, kwargs)
	require.NoError(t, err)
	return result
}

// Refuses checks that each set of arguments gives an error with its text.
func (c Caller) Refuses(t testing.TB, name string, errors map[string]string) {
	t.Helper()
	for kwargs, want := range errors {
		_, err := c.Try(t, name, kwargs)
		require.ErrorContains(t, err, want, kwargs)
	}
}

// Marked returns v with marks in place of the brackets in its strings.
func Marked(v value.Value) value.Value { return value.MapStrings(v, mark) }

var stretch = regexp.MustCompile(`«([^»]*)»|‹([^›]*)›|([^«‹]+)`)

func mark(s value.String) value.String {
	var b value.StringBuilder
	for _, m := range stretch.FindAllStringSubmatch(s.Text(), -1) {
		switch {
		case m[3] != "":
			b.AddText(m[3], 0)
		case m[2] != "":
			b.AddText(m[2], value.Secret)
		default:
			b.AddText(m[1], value.Outside)
		}
	}
	return b.Build()
}
