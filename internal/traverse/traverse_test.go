package traverse

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/value"
)

const sample = `
a: {b: [x, {c: 1}, {7: seven}], none: null, 80: port, true: flag, 1.5: half}
role: Web
mac: '02:fc:01'
tags: [edge, {zone: north}]
users: {ann: {shell: zsh}, bob: {shell: bash}}
`

func TestGet(t *testing.T) {
	data := valuetest.Map(t, sample)
	for key, want := range map[string]string{
		"a:b:0": `"x"`, "a:b:-3": `"x"`, "a:b:c": "1", "a:b:7": `"seven"`, "a:none": "null", "a:80": `"port"`, "a:True": `"flag"`, "a:1.5": `"half"`,
	} {
		v, found := Get(data, key, "")
		assert.True(t, found, key)
		assert.Equal(t, want, string(value.JSON(v)), key)
	}
	for _, key := range []string{"", "a:b:3", "a:b:-4", "role:0", "a:none:x", "a:b:d"} {
		_, found := Get(data, key, "")
		assert.False(t, found, key)
	}
}

func TestOutsideTextAddsNoStep(t *testing.T) {
	data := valuetest.Map(t, sample)
	lookup := func(author, outside, delimiter string) error {
		_, _, err := Lookup(data, value.Concat(value.Str(author), value.MarkedStr(outside, value.Outside)), delimiter)
		return err
	}
	require.NoError(t, lookup("users:", "ann", ""))
	require.NoError(t, lookup("users::", "a:b", "::"))
	require.ErrorIs(t, lookup("users:", "ann:shell", ""), guard.ErrOutside)
	require.ErrorIs(t, lookup("users:", ":ann", "::"), guard.ErrOutside)
}

func TestMatcher(t *testing.T) {
	data := valuetest.Map(t, sample)
	for expr, want := range map[string]bool{
		"role:w*": true, "Role:web": false, "mac:02:FC:*": true, "tags:edge": true, "tags:zone:n*": true, "users:ann": true,
		"users:*": true, "users:a*": false, "users:*:shell:zsh": true, "users:*:shell:fish": false, "*:web": true, "nope:*": false, "a:none:none": true,
	} {
		m, err := NewMatcher(value.Str(expr), "", Glob)
		require.NoError(t, err)
		assert.Equal(t, want, m.Match(data), expr)
	}
	_, err := NewMatcher(value.Str("role"), "", Glob)
	require.ErrorContains(t, err, "want key:value")
	_, err = NewMatcher(value.Str(strings.Repeat("*:", 100)), "", Exact)
	require.ErrorContains(t, err, "more than 32 steps")
}

func TestMerge(t *testing.T) {
	under, over := valuetest.Map(t, "{a: {x: 1, l: [1, [2]]}, b: 1}"), valuetest.Map(t, "{a: {l: [[2], 3, 1]}, c: 2}")
	for strategy, want := range map[string]string{
		"smart":     `{"a":{"x":1,"l":[1,[2],3]},"b":1,"c":2}`,
		"none":      `{"a":{"x":1,"l":[[2],3,1]},"b":1,"c":2}`,
		"overwrite": `{"a":{"l":[[2],3,1]},"b":1,"c":2}`,
		"list":      `{"a":[{"x":1,"l":[1,[2]]},{"l":[[2],3,1]}],"b":1}`,
	} {
		merged, err := Merge(under, over, strategy, true)
		require.NoError(t, err)
		assert.Equal(t, want, merged.String(), strategy)
	}
	_, err := Merge(under, over, "deep", false)
	assert.ErrorContains(t, err, "unknown merge strategy")
}
