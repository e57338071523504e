package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/shell"
)

// TestConformance compares natron's answers with those that Salt 3006 gave. A case
// has files to install, lines to run, and the JSON of what Salt made of each line.
func TestConformance(t *testing.T) {
	t.Parallel()
	for _, suite := range []string{"render", "state"} {
		for _, c := range loadCases(t, suite) {
			t.Run(c.name, func(t *testing.T) {
				l := newLab(t)
				c.install(l)
				c.check(l, nil)
			})
		}
	}
}

// TestConformanceWithMinions runs each suite's cases on one master and its minions.
func TestConformanceWithMinions(t *testing.T) {
	t.Parallel()
	for _, suite := range []string{"exec", "react", "orchestrate"} {
		t.Run(suite, func(t *testing.T) {
			l, cases := newLab(t), loadCases(t, suite)
			top := map[string][]any{}
			for i, c := range cases {
				c.install(l)
				if rules, ok := c.parts["reactor"]; ok {
					l.write(fmt.Sprintf("master/master.d/%02d.conf", i), "reactor: "+rules)
				}
				for target, names := range decode[map[string][]any](t, cmp.Or(c.parts["pillar-top"], "{}")) {
					top[target] = append(top[target], names...)
				}
			}
			l.write("pillar/top.sls", l.spell(map[string]any{"base": top}))
			for id, grains := range map[string]string{
				"web1":            "{role: web, site: east, tags: [edge, blue]}",
				"web2":            "{role: web, site: west, tags: [edge, green]}",
				"db1":             "{role: db, site: east, tags: [primary]}",
				"db2.example.com": "{role: db, site: west, tags: []}",
			} {
				l.set(id, "grains: "+grains)
			}
			f := l.startFleet("web1", "web2", "db1", "db2.example.com")
			for _, c := range cases {
				t.Run(path.Base(c.name), func(t *testing.T) {
					if suite == "orchestrate" { // whose cases pause, and do not disturb each other
						t.Parallel()
					}
					c.check(&lab{t, l.root}, f.master)
				})
			}
		})
	}
}

type saltCase struct {
	name, about string
	parts       map[string]string
}

func loadCases(t *testing.T, suite string) []saltCase {
	paths, err := filepath.Glob(filepath.Join("../testdata/conformance", suite, "*.txtar"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	cases := make([]saltCase, len(paths))
	for i, path := range paths {
		archive, err := txtar.ParseFile(path)
		require.NoError(t, err)
		cases[i] = saltCase{suite + "/" + strings.TrimSuffix(filepath.Base(path), ".txtar"), string(archive.Comment), map[string]string{}}
		for _, file := range archive.Files {
			cases[i].parts[file.Name] = string(file.Data)
		}
	}
	return cases
}

func (c saltCase) install(l *lab) {
	for name, text := range c.parts {
		if strings.Contains(name, "/") {
			l.write(name, text)
		}
	}
}

// check performs the case's lines. Only some verbs need a master.
func (c saltCase) check(l *lab, m *master) {
	parsed, _ := parseJSON(c.parts["want"])
	want, _ := parsed.([]any)
	lines := strings.FieldsFunc(c.parts["run"], func(r rune) bool { return r == '\n' })
	require.Len(l.t, want, len(lines))
	for i, line := range lines {
		words, err := shell.Fields(line, func(string) string { return "" })
		require.NoError(l.t, err)
		got := l.perform(m, words[0], words[1:])
		assert.Equal(l.t, l.spell(want[i]), l.spell(got), "%s%s", c.about, line)
	}
}

// perform returns what a case records of one line. Verbs that are not commands belong here.
func (l *lab) perform(m *master, verb string, args []string) any {
	switch verb {
	case "hook":
		status, _ := m.request(http.MethodPost, "/hook/"+args[0], m.token, args[1], args[2:]...)
		return status
	case "await": // once nothing is under way, no line is to come, wanted or not
		l.settle()
		text, _ := l.read("out/" + args[0])
		lines := []string{}
		for line := range strings.Lines(text) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
		slices.Sort(lines)
		return lines
	case "cat":
		if text, ok := l.read("out/" + args[0]); ok {
			return text
		}
		return nil
	case "fails":
		code, printed := l.ask(args[0], args[1:])
		return map[string]any{"failed": code != 0, "said_why": !slices.Contains([]string{`null`, `""`, `{}`, `[]`, `false`}, l.spell(printed))}
	}
	code, printed := l.ask(verb, args)
	if !slices.Contains(args, "slsutil.renderer") { // whose result is the user's own data
		printed = steady(printed)
	}
	return map[string]any{"exit": code, "printed": printed}
}

// saltCommand returns the command for a verb, on the node where it runs.
func (l *lab) saltCommand(verb string, args []string) *exec.Cmd {
	node := "master"
	switch verb {
	case "on":
		node, verb, args = args[0], args[1], args[2:]
	case "salt":
		args = append([]string{"--static"}, args...)
	case "salt-call":
		node = "solo"
	}
	return l.on(node, verb, append([]string{"--out=json"}, args...)...)
}

// ask returns a command's exit code and the JSON that it printed, or else all its text.
func (l *lab) ask(verb string, args []string) (code int, printed any) {
	r := l.run(l.saltCommand(verb, args))
	if r.stderr != "" {
		l.t.Log(r.stderr)
	}
	if printed, ok := parseJSON(r.stdout); ok {
		return r.code, printed
	}
	return r.code, r.stdout + r.stderr
}

// parseJSON keeps numbers as they are spelt, so that 1 differs from 1.0.
func parseJSON(text string) (v any, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	ok = json.Valid([]byte(text)) && decoder.Decode(&v) == nil
	return v, ok
}

// spell returns the one JSON text of a value, with sorted keys and without the lab's path.
func (l *lab) spell(v any) string {
	text, err := json.MarshalIndent(v, "", " ")
	require.NoError(l.t, err)
	return strings.ReplaceAll(string(text), l.root, "@LAB@")
}

// steady drops times, ids and wording, which are no part of the contract.
func steady(v any) any {
	switch v := v.(type) {
	case []any:
		for i, item := range v {
			v[i] = steady(item)
		}
	case map[string]any:
		if steps, ok := inOrder(v); ok {
			return steps
		}
		for _, key := range []string{"start_time", "duration", "pid", "jid", "__jid__", "_stamp", "comment", "warnings"} {
			delete(v, key)
		}
		for key, item := range v {
			v[key] = steady(item)
		}
	}
	return v
}

// inOrder turns the results of a state run into a list, in the order in which they ran.
func inOrder(results map[string]any) (list []any, ok bool) {
	steps := map[string]map[string]any{}
	for key, result := range results {
		if steps[key], ok = result.(map[string]any); !ok || !strings.Contains(key, "_|-") {
			return nil, false
		}
	}
	number := func(key string) int64 {
		text, _ := steps[key]["__run_num__"].(json.Number)
		n, _ := text.Int64() // a step without a number comes first
		return n
	}
	for _, key := range slices.SortedFunc(maps.Keys(steps), func(a, b string) int { return cmp.Compare(number(a), number(b)) }) {
		changes, has := steps[key]["changes"]
		if !has {
			changes = map[string]any{}
		}
		list = append(list, map[string]any{"state": key, "result": steps[key]["result"], "changes": steady(changes)})
	}
	return list, ok
}
