package output_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/output"
	"github.com/natron/natron/value"
)

var update = flag.Bool("update", false, "rewrite the golden files") //nolint:gochecknoglobals // a flag must exist before the tests start

func load(t *testing.T, name string) value.Map {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".json")
	require.NoError(t, err)
	v, err := value.ParseJSON(string(data), 0)
	require.NoError(t, err)
	return v.(value.Map)
}

func printed(t *testing.T, p output.Printer, v value.Value) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, p.Print(&out, v))
	return out.String()
}

// Each golden file is named after its input, and then after how it is printed.
func TestGolden(t *testing.T) {
	for name, p := range map[string]output.Printer{
		"data.json":                 {Format: output.JSON, Color: true},
		"data.yaml":                 {Format: output.YAML},
		"data.nested":               {},
		"data.nested-color":         {Format: output.Nested, Color: true},
		"data.txt":                  {Format: output.Txt},
		"data.raw":                  {Format: output.Raw},
		"keys.key":                  {Format: output.Key},
		"keys.key-color":            {Format: output.Key, Color: true},
		"states.full":               {Format: output.Highstate},
		"states.full-color":         {Format: output.Highstate, Color: true},
		"states.terse":              {Format: output.Highstate, StateOutput: output.Terse},
		"states.mixed_id":           {Format: output.Highstate, StateOutput: "mixed_id"},
		"states.changes":            {Format: output.Highstate, StateOutput: output.Changes},
		"states.full-hideunchanged": {Format: output.Highstate, HideUnchanged: true},
		"orchestration.full":        {Format: output.Highstate},
		"orchestration.full-color":  {Format: output.Highstate, Color: true},
	} {
		t.Run(name, func(t *testing.T) {
			input, _, _ := strings.Cut(name, ".")
			got, path := printed(t, p, load(t, input)), "testdata/"+name+".golden"
			if *update {
				require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
			}
			want, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, string(want), got)
		})
	}
}

func TestPiecesMakeTheWhole(t *testing.T) {
	run := load(t, "orchestration")
	results := run.Get("data").(value.Map).Get("boss_master").(value.Map)
	p := output.Printer{Format: output.Highstate, Color: true}
	var out strings.Builder
	require.NoError(t, p.PrintHost(&out, "boss_master"))
	for key, result := range results.All() {
		require.NoError(t, p.PrintState(&out, key.(value.String).Text(), result.(value.Map)))
	}
	require.NoError(t, p.PrintSummary(&out, "boss_master", results))
	assert.Equal(t, printed(t, p, run), out.String())
}

// everywhere returns values that have s in each place where a format prints text.
func everywhere(s value.String) []value.Value {
	keyed := func(k, v value.Value) value.Map {
		var b value.MapBuilder
		b.Put(k, v)
		return b.Map()
	}
	state := value.NewMap(value.F("result", value.Bool(true)), value.F("comment", s), value.F("start_time", s), value.F("duration", s),
		value.F("changes", keyed(s, s)), value.F("warnings", value.NewList(s)))
	key := value.Concat(value.Str("cmd_|-"), s, value.Str("_|-x"), s, value.Str("_|-run"))
	return []value.Value{s, value.NewList(s), keyed(s, s), keyed(s, value.NewList(s)), keyed(s, keyed(s, s)), keyed(s, keyed(key, state))}
}

func TestSecretsAreMasked(t *testing.T) {
	for _, format := range []output.Format{output.JSON, output.YAML, output.Nested, output.Highstate, output.Txt, output.Raw, output.Key} {
		for _, v := range everywhere(value.Concat(value.Str("key="), value.MarkedStr("hunter2\nhunter3", value.Secret))) {
			got := printed(t, output.Printer{Format: format}, v)
			assert.NotContains(t, got, "hunter", format)
			assert.Contains(t, got, "key="+value.Mask, format)
		}
	}
}

func TestTextCannotDriveTheTerminal(t *testing.T) {
	hostile := []string{"\x1b", "\a", "\r", "\u009b", "\u202e", "\u2066", "\xff"}
	for _, format := range []output.Format{output.Nested, output.Highstate, output.Txt, output.Raw, output.Key} {
		for _, v := range everywhere(value.Str("a" + strings.Join(hostile, "") + "z")) {
			got := printed(t, output.Printer{Format: format}, v)
			for _, char := range hostile {
				assert.NotContains(t, got, char, format)
			}
			assert.Contains(t, got, `a\x1b\x07\r`, format)
		}
	}
	assert.Equal(t, "é\t"+`\n\x7f\u0085\u200f\xc3`, output.Escape("é\t\n\x7f\u0085\u200f\xc3"))
}

func TestEscapeJSONChangesOnlyWhatATerminalObeys(t *testing.T) {
	got := output.EscapeJSON([]byte("[\"~\x7f\u009f\u00a0é\u061c\u200e\u2029\u202e\u202f\u2069\", 1]\n"))
	assert.Equal(t, `["~\u007f\u009f`+"\u00a0é"+`\u061c\u200e\u2029\u202e`+"\u202f"+`\u2069", 1]`+"\n", string(got))
}

func TestHighstatePrintsOtherDataAsNested(t *testing.T) {
	data := value.NewMap(value.F("web1", value.NewMap(value.F("os", value.Str("Debian")))))
	assert.Equal(t, printed(t, output.Printer{}, data), printed(t, output.Printer{Format: output.Highstate}, data))
}

func TestQuietPrintsNothing(t *testing.T) {
	assert.Empty(t, printed(t, output.Printer{Format: output.Quiet}, load(t, "data")))
}

func TestParse(t *testing.T) {
	format, err := output.ParseFormat("yaml")
	require.NoError(t, err)
	assert.Equal(t, output.YAML, format)
	_, err = output.ParseFormat("xml")
	require.EqualError(t, err, `unknown output format "xml"; use one of highstate, json, key, nested, quiet, raw, txt, yaml`)

	mode, err := output.ParseStateOutput("Terse_id")
	require.NoError(t, err)
	assert.EqualValues(t, "terse_id", mode)
	_, err = output.ParseStateOutput("filter")
	require.ErrorContains(t, err, "full, changes, mixed, terse")
}

func TestTable(t *testing.T) {
	var out strings.Builder
	require.NoError(t, output.Printer{Color: true}.PrintTable(&out, output.Table{
		Headings: []string{"TAG", "STATUS", "RULE"},
		Rows: [][]output.Cell{
			{{Text: "東京"}, {Text: "failed", Color: output.Red}, {Text: "deploy"}},
			{{Text: "a\nb\tc"}, {}, {Text: "page"}},
			{{Text: "x"}, {Text: "ok"}, {}},
		},
	}))
	assert.Equal(t, "TAG      STATUS  RULE\n"+
		"東京     \x1b[0;31mfailed\x1b[0;0m  deploy\n"+
		`a\nb\tc          page`+"\n"+
		"x        ok\n", out.String())
}
