package jinja_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/jinja"
	"github.com/natron/natron/internal/jinja/syntax"
)

func FuzzParse(f *testing.F) {
	for _, c := range readRecording(f).cases {
		f.Add(c.source, false)
	}
	f.Fuzz(func(t *testing.T, source string, trim bool) {
		if _, err := (jinja.Options{TrimBlocks: trim, LstripBlocks: trim}).Parse("t", "t", source); err != nil {
			var failure *jinja.Error
			require.ErrorAs(t, err, &failure)
			require.Positive(t, failure.Line)
			require.LessOrEqual(t, failure.Line, 1+strings.Count(syntax.Clean(source), "\n"))
		}
	})
}

// FuzzRender looks for panics, which a render reports as internal errors, and
// for work that neither the budget nor the context stops.
func FuzzRender(f *testing.F) {
	r := readRecording(f)
	for _, c := range r.cases {
		f.Add(c.source)
	}
	s := scope(r.vars.Merge(markedVars()), r.files)
	f.Fuzz(func(t *testing.T, source string) {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		if _, err := render(ctx, source, s); err != nil && !strings.Contains(source, "panic") {
			require.NotContains(t, err.Error(), ": internal error")
		}
	})
}
