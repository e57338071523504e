package plugins

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// bench is a tree of plugins, and a caller of its modules.
type bench struct {
	calltest.Caller
	t          testing.TB
	root, data string
	set        *Set
}

func newBench(t testing.TB) *bench {
	b := &bench{Caller: calltest.New(orchestrate.Module, nil), t: t, root: t.TempDir(), data: t.TempDir()}
	b.set = NewSet(Files{Tree: tree.New([]tree.Env{{Name: "base", Dirs: []string{b.root}}})}, b.data, proc.New(""), slog.New(slog.DiscardHandler))
	b.set.glanceLimit = b.set.describeLimit
	b.Host.Functions = b.Host.Functions.Or(b.set)
	return b
}

func write(t testing.TB, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
}

// write saves a file, in which @ROOT@ stands for the tree's path.
func (b *bench) write(name, text string) {
	b.t.Helper()
	write(b.t, filepath.Join(b.root, name), strings.ReplaceAll(text, "@ROOT@", b.root))
}

// script is a plugin whose description has these keys besides the protocol.
func script(described, body string) string {
	return fmt.Sprintf("#!/bin/sh\nif [ \"$1\" = describe ]; then\necho '{\"protocol\": 1, %s}'\nexit\nfi\n%s\n", described, body)
}

const (
	anything = `"functions": {"f": {"args": [{"name": "**"}]}}`
	echoes   = `printf '{"result": true, "return": %s}' "$(cat)"`
)

func returning(json string) string {
	return script(anything, `echo '{"result": true, "return": `+json+`}'`)
}

func (b *bench) returns(name, kwargs string) string {
	b.t.Helper()
	return string(value.JSON(b.Do(b.t, name, kwargs).Value))
}

func TestTheRequest(t *testing.T) {
	b := newBench(t)
	b.Pillar, b.Grains = valuetest.Map(t, "p: 1"), valuetest.Map(t, "g: 2")
	b.write("_modules/m.sh", script(`"functions": {"f": {"help": "Echo.", "read_only": true, "args": [
		{"name": "s", "type": "string", "required": true}, {"name": "n", "type": "integer"}, {"name": "l", "type": "list"}]}}`, echoes))
	assert.JSONEq(t, `{"protocol": 1, "op": "call", "function": "f", "args": {"s": "80", "n": 5}, "test": false}`, b.returns("m.f", "s: 80, n: '5'"))
	b.Refuses(t, "m.f", map[string]string{
		"": `argument "s" is missing`, "s: a, n: many": `argument "n": `, "s: a, l: 1": `argument "l": `, "s: a, x: 1": `unknown argument "x"`,
	})
	b.Refuses(t, "m.ff", map[string]string{"": `closest is "m.f"`})
	f, _ := b.set.Lookup(orchestrate.Module, "m.f")
	assert.Equal(t, orchestrate.About{Kind: orchestrate.Module, Name: "m.f", Help: "Echo.", ReadOnly: true}, f.About)

	b.Test = true
	b.write("_modules/m.sh", script(`"wants": ["pillar", "grains"], `+anything, echoes))
	assert.JSONEq(t, `{"protocol": 1, "op": "call", "function": "f", "args": {"x": [1]}, "test": true, "pillar": {"p": 1}, "grains": {"g": 2}}`, b.returns("m.f", "x: [1]"))
}

func TestArgumentsInVariables(t *testing.T) {
	b := newBench(t)
	t.Setenv("NATRON_ARG_absent", "inherited")
	b.write("_modules/m", script(`"wants": ["env"], `+anything,
		`printf '{"result": true, "return": ["%s", %s, "%s", %s]}' "$NATRON_ARG_s" "$NATRON_ARG_l" "$NATRON_ARG_absent" "$NATRON_TEST"`))
	assert.JSONEq(t, `["$(a); b", [1, "c"], "", false]`, b.returns("m.f", "s: '«$(a); b»', l: [1, c]"))
	b.Refuses(t, "m.f", map[string]string{`s: "a\0"`: `"s" does not fit a variable`, "s: " + strings.Repeat("x", 200<<10): `"s" does not fit a variable`})
}

func TestVerdicts(t *testing.T) {
	b := newBench(t)
	b.Kind = orchestrate.State
	b.write("_states/s", script(`"wants": ["env"], "functions": {"f": {}}`, `echo "$NATRON_ARG_name"`))
	for answer, want := range map[string][2]orchestrate.Verdict{
		`{"result": true, "comment": null}`:      {orchestrate.OK, orchestrate.OK},
		`{"result": true, "changes": {"a": 1}}`:  {orchestrate.OK, orchestrate.WouldChange},
		`{"result": false, "changes": {"a": 1}}`: {orchestrate.Failed, orchestrate.Failed},
	} {
		for i, test := range []bool{false, true} {
			b.Test = test
			assert.Equal(t, want[i], b.Do(t, "s.f", "name: '"+answer+"'").Verdict, answer)
		}
	}
	assert.Equal(t, orchestrate.WouldChange, b.Do(t, "s.f", `name: '{"result": null}'`).Verdict)
}

func TestFaultsFailWithStderr(t *testing.T) {
	b := newBench(t)
	for body, want := range map[string]string{
		"exit 3":                             "it exited with code 3",
		"kill -KILL $$":                      "it was ended by signal 9",
		"true":                               "it printed no answer",
		"echo hello":                         "stdout: hello",
		`echo '{"result": true} {}'`:         "its answer is not JSON",
		"echo 7":                             "want a map",
		"echo '{}'":                          `it has no "result"`,
		`echo '{"result": null}'`:            "want true or false",
		`echo '{"result": "yes"}'`:           "want true or false",
		`echo '{"result": true, "retur":1}'`: `closest is "return"`,
		"yes":                                "it printed more than 16 MiB",
		"yes >&2":                            "it printed more than 16 MiB",
	} {
		b.write("_modules/m.sh", script(anything, "echo oh dear >&2\n"+body))
		_, err := b.Try(t, "m.f", "")
		require.ErrorContains(t, err, "m.f: _modules/m.sh call f: ", body)
		require.ErrorContains(t, err, want, body)
		require.ErrorContains(t, err, "\nstderr: oh dear", body)
		assert.Less(t, len(err.Error()), 2*shown, body)
	}
	b.write("_modules/m.sh", script(`"functions": {"f": {"timeout": 0.05}}`, "sleep 600"))
	b.Refuses(t, "m.f", map[string]string{"": "it did not answer within 50ms"})
}

func TestBadDescriptions(t *testing.T) {
	b := newBench(t)
	for text, want := range map[string]string{
		"#!/bin/sh\necho '{\"protocol\": 2, \"new\": 1}'":                          `"protocol" is 2, and this natron speaks 1`,
		"#!/bin/sh\necho broken >&2; exit 1":                                       "_modules/m describe: it exited with code 1\nstderr: broken",
		"#!/no/such/shell\n":                                                       `lacks the interpreter in "#!/no/such/shell"`,
		script(`"functions": {}`, ""):                                              `it has no "functions"`,
		script(`"wants": ["opts"]`, ""):                                            "want env, pillar or grains",
		script(`"functions": {"f.g": {}}`, ""):                                     "only letters",
		script(`"functions": {"f": {"timeout": 0}}`, ""):                           "more than 0",
		script(`"functions": {"f": {"args": [{"name": "a", "type": "str"}]}}`, ""): `function "f": argument 1: the type is "str"`,
		script(`"functions": {"f": {"args": [{"name": "a"}, {"name": "a"}]}}`, ""): `"a" is there twice`,
	} {
		b.write("_modules/m", text)
		b.Refuses(t, "m.f", map[string]string{"": want})
		assert.Empty(t, b.set.Names(orchestrate.Module))
	}
	b.set.describeLimit, b.set.glanceLimit = 20*time.Millisecond, 10*time.Millisecond
	b.write("_modules/m", "#!/bin/sh\nsleep 600")
	b.Refuses(t, "m.f", map[string]string{"": "describe: it did not answer within 20ms"})
}

func TestAPluginWorksOnceItCan(t *testing.T) {
	b := newBench(t)
	b.write("_modules/m", "#!@ROOT@/shell\n"+returning("1"))
	b.Refuses(t, "m.f", map[string]string{"": "lacks the interpreter"})
	require.NoError(t, os.Symlink("/bin/sh", filepath.Join(b.root, "shell")))
	assert.Equal(t, "1", b.returns("m.f", ""))
}

func TestCancel(t *testing.T) {
	b := newBench(t)
	b.write("_modules/m", script(anything, "touch @ROOT@/began; sleep 600"))
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() {
		defer cancel()
		assert.Eventually(t, func() bool { _, err := os.Stat(b.root + "/began"); return err == nil }, time.Minute, time.Millisecond)
	})
	_, err := b.Invoke(ctx, orchestrate.Module, "m.f", value.List{}, value.Map{})
	assert.ErrorContains(t, err, context.Canceled.Error())
}

func TestMarks(t *testing.T) {
	b := newBench(t)
	const kwargs = `key: '‹sesame"ø\›', short: '‹ur›', plain: text`
	b.write("_modules/m", script(anything, echoes))
	args := b.Do(t, "m.f", kwargs).Value.(value.Map)
	assert.NotContains(t, args.String(), "sesame")
	assert.Contains(t, string(value.JSON(revealed(args))), `"key":"sesame\"ø\\","short":"ur"`)
	assert.Equal(t, value.MarkedStr("text", value.Outside), args.Get("args").(value.Map).Get("plain"))

	for _, body := range []string{
		"cat >&2; exit 1", "printf x; cat", `sed 's/ø/\\u00f8/' >&2; exit 1`,
		`printf '%s%0*d' "$NATRON_ARG_key" 4088 0 >&2; exit 1`, `printf '%0*d%s' 4092 0 "$NATRON_ARG_key"`,
	} {
		b.write("_modules/m", script(`"wants": ["env"], `+anything, body))
		_, err := b.Try(t, "m.f", `key: '‹sesame"ø\›'`)
		require.ErrorContains(t, err, value.Mask, body)
		assert.NotRegexp(t, "sesa|same", err.Error(), body)
	}
	b.write("_modules/m", script(`"functions": {"f": {"args": [{"name": "pin", "type": "integer"}]}}`, "cat >&2"))
	b.Refuses(t, "m.f", map[string]string{"pin: '‹4711›'": `"pin":` + value.Mask})
}

func TestWhichFilesArePlugins(t *testing.T) {
	b := newBench(t)
	plain, marks := returning("1"), "#!/bin/sh\ntouch @ROOT@/ran\n"
	b.write("_modules/crlf.sh", strings.ReplaceAll(plain, "\n", "\r\n"))
	b.write("_modules/bom.sh", bom+strings.ReplaceAll(plain, "\n", "\r\n"))
	for _, name := range []string{"bom.py", "bom.sh~", "bom.orig", "bom.sh.bak", ".bom.sh", "salt.py", "pkg/__init__.py", "pkg/tool"} {
		b.write("_modules/"+name, marks)
		require.NoError(t, os.Chmod(b.root+"/_modules/"+name, 0o755))
	}
	b.write("_modules/README.md", "Words")
	b.write("_modules/bare.sh", "touch @ROOT@/ran")
	b.write("_modules/wide.sh", "\xff\xfe#\x00!\x00")
	b.write("_modules/two.sh", plain)
	b.write("_modules/two.pl", plain)
	b.write("_modules/huge", plain)
	require.NoError(t, os.Truncate(b.root+"/_modules/huge", tree.MaxLoad+1))

	assert.Equal(t, []string{"bom.f", "crlf.f"}, b.set.Names(orchestrate.Module))
	assert.Equal(t, "11", b.returns("bom.f", "")+b.returns("crlf.f", ""))
	for name, want := range map[string]string{
		"salt.f": "_modules/salt.py is no plugin, but a Python module of Salt's", "bare.f": "#!/bin/sh", "wide.f": "UTF-16",
		"two.f": "are both the plugin two", "huge.f": "the limit for a plugin", "pkg/tool.f": "unknown function", "*.f": "unknown function", "bom": "unknown function",
	} {
		b.Refuses(t, name, map[string]string{"": want})
	}
	_, err := b.Try(t, "salt.f", "")
	require.ErrorContains(t, err, "unknown function", "so that a later fallback may have it")

	outline := Outline{b.set.Files}
	for name, faulty := range map[string]bool{"bom.sh": false, "README.md": false, "bom.sh~": false, "bare.sh": true, "wide.sh": true, "two.sh": true, "huge": true} {
		assert.Equal(t, faulty, outline.Fault(t.Context(), "_modules/"+name) != nil, name)
	}
	assert.NoFileExists(t, b.root+"/ran")
}

func TestABinary(t *testing.T) {
	b := newBench(t)
	shell, err := os.ReadFile("/bin/sh")
	require.NoError(t, err)
	write(t, b.root+"/_modules/sh", string(shell))
	b.Refuses(t, "sh.f", map[string]string{"": "_modules/sh describe: it exited with code"})
}

func TestDescribedOncePerVersion(t *testing.T) {
	b := newBench(t)
	for _, version := range []string{"1", "2"} {
		b.write("_modules/m", "#!/bin/sh\necho $1 >> @ROOT@/log\n"+returning(version))
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() {
				result, err := b.Try(t, "m.f", "")
				if assert.NoError(t, err) {
					assert.Equal(t, version, string(value.JSON(result.Value)))
				}
			})
		}
		wg.Wait()
	}
	log, err := os.ReadFile(b.root + "/log")
	require.NoError(t, err)
	assert.Equal(t, 2, strings.Count(string(log), "describe"))
}

func TestGrains(t *testing.T) {
	b := newBench(t)
	b.write("_grains/a", returning(`{"x": 1, "y": 1}`))
	b.write("_grains/b", returning(`{"y": 2}`))
	grains, err := b.set.Grains(t.Context())
	require.NoError(t, err)
	assert.JSONEq(t, `{"x": 1, "y": 2}`, grains.String())

	b.write("_grains/b", returning("3"))
	require.NoError(t, os.Remove(b.root+"/_grains/a"))
	grains, err = b.set.Grains(t.Context())
	require.ErrorContains(t, err, "_grains/b: f returned")
	assert.JSONEq(t, `{"y": 2}`, grains.String())
}

func TestNothingIsWrittenWithoutPlugins(t *testing.T) {
	b := newBench(t)
	b.Refuses(t, "m.f", map[string]string{"": "unknown function"})
	_, err := b.set.Grains(t.Context())
	require.NoError(t, err)
	assert.NoDirExists(t, b.data+"/plugins")
}

func BenchmarkAMissWithoutPlugins(b *testing.B) {
	set := newBench(b).set
	for b.Loop() {
		set.Lookup(orchestrate.State, "pkg.mod_watch")
	}
}

func BenchmarkCall(b *testing.B) {
	bench := newBench(b)
	bench.write("_modules/m", returning("1"))
	for b.Loop() {
		bench.Do(b, "m.f", "")
	}
}
