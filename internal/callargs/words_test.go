package callargs_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/value"
)

func TestParseValue(t *testing.T) {
	for word, want := range map[string]string{
		"12": `12`, "-1.5": `-1.5`, "yes": `true`, "None": `null`, "~": `null`, `"12"`: `"12"`,
		"[1, b]": `[1,"b"]`, "{k: v}": `{"k":"v"}`, `{k: "#1"}`: `{"k":"#1"}`,
	} {
		assert.Equal(t, want, string(value.JSON(callargs.ParseValue(word))), word)
	}
	for _, word := range []string{
		"", " ", "---", "...", "|", "!", "#", "*", "word", "two words", "a: b", "- x", "left # right", "1 # one",
		"2031-04-05", "1.2.3", "1_000", "a\tb", "[1,\n2]", "{broken", "naïve ✓",
	} {
		assert.Equal(t, value.Str(word), callargs.ParseValue(word))
	}
}

func TestParseArguments(t *testing.T) {
	args, kwargs := callargs.Parse([]string{
		"first", "count=3", "label=a=b", "empty=", "x==y", "1a=b", "a b=c", "süß.x-y=1", "n=1\necho $n", "20310405120000123456", "count=4",
	})
	assert.JSONEq(t, `["first", "x==y", "1a=b", "a b=c", "n=1\necho $n", "20310405120000123456"]`, args.String())
	assert.JSONEq(t, `{"count": 4, "label": "a=b", "empty": "", "süß.x-y": 1}`, kwargs.String())
	assert.Zero(t, value.Marks(args)|value.Marks(kwargs))
}

func TestOutsideTextSpellsNoKeyword(t *testing.T) {
	outside := func(text string) value.String { return value.MarkedStr(text, value.Outside) }
	whole, key := outside("runas=root"), value.Concat(outside("runas"), value.Str("=root"))
	args, kwargs := callargs.Keywords(value.NewList(whole, key, value.Concat(value.Str("text="), outside("=[1]\n2"))))
	assert.Equal(t, value.NewList(whole, key), args)
	assert.Equal(t, value.NewMap(value.F("text", outside("=[1]\n2"))), kwargs)
}
