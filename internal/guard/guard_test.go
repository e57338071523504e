package guard_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/value"
)

// marked reads text between pairs of | as outside text.
func marked(text string) value.String {
	var b value.StringBuilder
	for i, part := range strings.Split(text, "|") {
		b.AddText(part, value.Mark(i%2)*value.Outside)
	}
	return b.Build()
}

func TestPath(t *testing.T) {
	for _, path := range []string{"../x", "/srv/|a/b|", "/srv/|a..b|", "/srv/|...|", "/srv/|a|/../b", "../|a|", "||"} {
		got, err := guard.Path(marked(path))
		require.NoError(t, err, path)
		assert.Equal(t, strings.ReplaceAll(path, "|", ""), got)
	}
	for _, path := range []string{"|..|", "/srv/|../x|", "/srv/|a/..|/b", "/srv/.|.|/b", "/srv/.||./b", "/srv/..|/b|", "/srv/a|/|..", "/srv/|a\x00|"} {
		_, err := guard.Path(marked(path))
		require.ErrorIs(t, err, guard.ErrOutside, path)
	}
}

func TestPattern(t *testing.T) {
	got, err := guard.Pattern(marked("|web|*"), "*?")
	require.NoError(t, err)
	assert.Equal(t, "web*", got)

	_, err = guard.Pattern(marked("web|?|"), "*?")
	assert.ErrorContains(t, err, `outside text in "web?" would bring '?'`)
}

func TestTemplate(t *testing.T) {
	require.NoError(t, guard.Template(value.MarkedStr("{{ a }}", value.Secret)))
	err := guard.Template(marked("a |b|"))
	require.ErrorContains(t, err, "`| trusted`")
	assert.ErrorContains(t, err, "`trust_event_text: True`")
}

func TestRefusalIsShortAndKeepsSecrets(t *testing.T) {
	err := guard.Refuse(value.Concat(value.MarkedStr("hunter2", value.Secret), marked(strings.Repeat("x", 5000))), "would do harm")
	assert.NotContains(t, err.Error(), "hunter2")
	assert.Less(t, len(err.Error()), 300)
}
