package regex_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/regex"
)

type meter struct{ steps, bytes int }

func (m *meter) Step(n int)  { m.steps += n }
func (m *meter) Alloc(n int) { m.bytes += n }

func pick(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

// pattern never repeats what can be empty, which is where Python and Go part ways.
func pattern(r *rand.Rand, depth int) string {
	if depth == 0 {
		return pick(r, "a", "b", ".", "[ab]", "[^a]", `\d`)
	}
	part := func() string { return pattern(r, r.IntN(depth)) }
	if r.IntN(3) == 0 {
		return "(" + part() + "|" + part() + ")" + pick(r, "", "+", "+?", "{2}")
	}
	return "(?:" + part() + ")" + pick(r, "", "*", "?", "*?", "??", "{0,2}", "{1,2}?") + part()
}

func TestAgreesWithGoOnTheSyntaxTheyShare(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		source, text := pattern(r, 4), make([]string, r.IntN(8))
		for i := range text {
			text[i] = pick(r, "a", "b", "é", "1")
		}
		re, err := regex.Compile(&meter{}, source, 0)
		require.NoError(t, err, source)
		s := strings.Join(text, "")
		require.Equal(t, regexp.MustCompile(source).FindStringSubmatchIndex(s), re.Search(s), "%s in %q", source, s)
	}
}

func TestBacktrackingIsCharged(t *testing.T) {
	steps := func(length int) int {
		var m meter
		re, err := regex.Compile(&m, `(a+)+b`, 0)
		require.NoError(t, err)
		require.Nil(t, re.Match(strings.Repeat("a", length)))
		return m.steps
	}
	assert.Greater(t, steps(16), 100*steps(8))
}

func TestPatternsAreLimited(t *testing.T) {
	for _, source := range []string{strings.Repeat("(", 999), "(a)" + strings.Repeat("(?(1)", 999), "((ab){999}){999}"} {
		_, err := regex.Compile(&meter{}, source, 0)
		require.ErrorContains(t, err, "the limit")
	}
}

func TestTheUnicodeFlagChangesNothing(t *testing.T) {
	for source, want := range map[string][]int{`(?u)\w+`: {0, 5}, `(?iu)CAFÉ`: {0, 5}, `(?u:\w+)`: {0, 5}, `(?a)\w+`: {0, 3}} {
		re, err := regex.Compile(&meter{}, source, 0)
		require.NoError(t, err, source)
		assert.Equal(t, want, re.Match("café"), source)
	}
}
