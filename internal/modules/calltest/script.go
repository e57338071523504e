package calltest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Invoke makes a call such as "pillar.get(a:b, default: [1])".
func Invoke(t *testing.T, call *orchestrate.Call, kind orchestrate.Kind, text string) (orchestrate.Result, error) {
	t.Helper()
	name, written, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(")
	var args []value.Value
	var kwargs value.MapBuilder
	for _, arg := range Marked(valuetest.YAML(t, "["+written+"]")).(value.List).All() {
		pair, _ := arg.(value.Map)
		named := false
		for key, v := range pair.All() {
			// YAML reads "k: v" as it does "{k: v}", so the text has to tell them apart.
			if named = pair.Len() == 1 && !strings.Contains(written, "{"+key.(value.String).Text()+":"); named {
				kwargs.Put(key, v)
			}
			break
		}
		if !named {
			args = append(args, arg)
		}
	}
	return call.Invoke(t.Context(), kind, name, value.NewList(args...), kwargs.Map())
}

// Value returns what a module function returns, which must not fail.
func Value(t *testing.T, call *orchestrate.Call, text string) value.Value {
	t.Helper()
	result, err := Invoke(t, call, orchestrate.Module, text)
	require.NoError(t, err, text)
	require.Equal(t, orchestrate.OK, result.Verdict, "%s: %s", text, result.Comment)
	return result.Value
}

// Script runs lines of "CALL => YAML" for a module function's value, keys in
// order, and "CALL !! TEXT" for a part of why it fails.
func Script(t *testing.T, call *orchestrate.Call, script string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(script)) {
		if text, want, ok := strings.Cut(strings.TrimSpace(line), " => "); ok {
			assert.Equal(t, string(value.JSON(valuetest.YAML(t, want))), string(value.JSON(Value(t, call, text))), text)
			continue
		}
		text, want, ok := strings.Cut(strings.TrimSpace(line), " !! ")
		require.True(t, ok, "%q has neither => nor !!", line)
		result, err := Invoke(t, call, orchestrate.Module, text)
		if result.Verdict == orchestrate.Failed {
			assert.Contains(t, result.Comment.Text(), want, text)
		} else {
			assert.ErrorContains(t, err, want, text)
		}
	}
}
