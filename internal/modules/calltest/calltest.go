// Package calltest calls the functions of a family from its tests.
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

// New returns a caller of the functions.
func New(kind orchestrate.Kind, functions []orchestrate.Function) Caller {
	host := &orchestrate.Host{Functions: orchestrate.NewRegistry(functions...), Renderer: renderers.New(renderers.Options{}), Now: time.Now}
	return Caller{&orchestrate.Call{Host: host, Context: orchestrate.Context{Env: "base"}}, kind}
}

// Try calls a function with named arguments, written as a YAML map without its
// braces. In them «this» is outside text, and ‹this› is a secret.
func (c Caller) Try(t testing.TB, name, kwargs string) (orchestrate.Result, error) {
	t.Helper()
	named, _ := value.MapStrings(valuetest.Map(t, "{"+kwargs+"}"), mark).(value.Map)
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
