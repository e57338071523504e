package ruletest_test

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/master"
	"github.com/natron/natron/internal/ruletest"
	"github.com/natron/natron/internal/sim"
)

// unpack writes the tree in testdata, in whose files @DIR@ stands for its place.
func unpack(t *testing.T) (site sim.Site, dir string) {
	archive, err := txtar.ParseFile("testdata/site.txtar")
	require.NoError(t, err)
	dir = t.TempDir()
	for i, file := range archive.Files {
		archive.Files[i].Data = []byte(strings.ReplaceAll(string(file.Data), "@DIR@", dir))
	}
	require.NoError(t, txtar.Write(archive, dir))
	site.Settings, err = config.LoadMaster(dir)
	require.NoError(t, err)
	site.Rules, err = master.Rules(site.Settings)
	require.NoError(t, err)
	return site, dir
}

func TestTestsThatPassLeaveNothingBehind(t *testing.T) {
	site, dir := unpack(t)
	before, err := os.ReadDir(dir)
	require.NoError(t, err)
	files, err := ruletest.Find(dir)
	require.NoError(t, err)
	require.Equal(t, []string{filepath.Join(dir, "states/one.test.yaml"), filepath.Join(dir, "tests/pass.yaml")}, files)

	results, err := ruletest.RunFiles(t.Context(), site, files)
	require.NoError(t, err)
	require.Greater(t, len(results), 10)
	for _, r := range results {
		assert.True(t, r.Passed, "%s\n%s", r.Name, r.Report())
	}
	after, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Equal(t, before, after)
}

func TestFailuresSayWhereAndWhy(t *testing.T) {
	site, _ := unpack(t)
	run := func(book string) string { return "given: [{event: run, data: {book: " + book + "}}]\n" }
	const passes = "expect: {outcomes: {run: ran}}\n"
	for text, want := range map[string]string{
		"":                                 "t:1: the file holds no tests",
		"given: [a\n":                      "t:",
		run("local"):                       "t:1: this test expects nothing",
		run("local") + "expect: {}":        "t:1: this test expects nothing",
		passes:                             "t:1: nothing happens",
		run("local") + "expcet: {}":        `t:2: unknown key "expcet"; closest is "expect"`,
		passes + "given:\n  - webhok: a":   `t:3: "webhok" is not something that can happen; closest is "webhook"`,
		passes + "given: [{wait: soon}]":   "t:2: wait: ",
		passes + "given: [{trigger: rnu}]": `t:2: trigger: there is no rule called "rnu"`,
		passes + "given: [{approve: ask}]": `t:2: approve: no step "ask" waits for approval`,
		passes + "given: [{webhook: Run}, {approve: ask}]": "salt/netapi/hook/Run",
		passes + "given: [{wait: 1h}, {event: a, at: 1m}]": "time cannot go back",

		run("local") + "expect: {outcomes: {run: throtled}}":                                `closest is "throttled"`,
		run("local") + "expect: {outcomes: {nightl: []}}":                                   `t:2: there is no rule called "nightl"; closest is "nightly"`,
		run("local") + "expect: {outcomes: {run: throttled}}":                               "t:2: the outcomes of rule run\n  expected: [throttled]\n  got:      [ran]",
		run("local") + "expect: {runs: []}":                                                 "1. local of rule run at 0s: succeeded",
		run("local") + "expect:\n runs:\n - at: 0\n   status: failed":                       "t:5: run 1 (local): status\n  expected: failed\n  got:      succeeded",
		run("local") + "expect: {runs: [{pillar: {a: 1}}]}":                                 "pillar.a\n  expected: 1\n  got:      no such key",
		run("local") + "expect: {runs: [{steps: {wrte: skipped}}]}":                         `there is no step "wrte"; closest is "write"`,
		run("local") + "expect: {runs: [{steps: {touch: ran, write: ran}}]}":                "the order of steps",
		run("local") + "expect: {runs: [{steps: {write: {args: {mode: 1}}}}]}":              "step write: args.mode\n  expected: 1\n  got:      644",
		run("local") + passes + "results: {wrte: failed}":                                   `t:3: results has the step "wrte", which never ran; closest is "write"`,
		run("local") + passes + "results: {rescue: failed}":                                 `t:3: results has the step "rescue", which never ran`,
		run("local") + passes + "results: {never: failed}":                                  `t:3: results has the step "never", which never ran`,
		run("local") + passes + "results: {write: skipped}":                                 "has no unless, onlyif or creates",
		run("local") + passes + "results: {write: [failed, failed]}":                        "has 2 results, and only 1 were used",
		run("local") + passes + "calls: {cmd.run: x}":                                       "t:3: calls has cmd.run, which no template called",
		run("local") + passes + "calls: {cmd.rnu: x}":                                       `closest is "cmd.run"`,
		run("calls") + "expect: {runs: [{rule: run}]}":                                      "calls: {cmd.run: VALUE}",
		run("typo") + "expect: {runs: [{status: succeeded}]}":                               `unknown argument "enabel"; closest is "enable"`,
		"given: [{event: broken}]\nexpect: {runs: []}":                                      `rule broken had the outcome "error"`,
		run("fleet") + passes + "minions: [web1]\nresults: {ping: {minions: {web9: lost}}}": `never ran on the minion "web9"`,
	} {
		cases, failures := ruletest.Parse("t", text)
		for _, c := range cases {
			more, err := c.Run(t.Context(), site)
			require.NoError(t, err)
			failures = append(failures, more...)
		}
		assert.Contains(t, ruletest.Result{Failures: failures}.Report(), want, text)
	}
}

func TestJUnit(t *testing.T) {
	text, err := ruletest.JUnit([]ruletest.Result{
		{Name: "good", File: "a.yaml", Passed: true},
		{Name: "bad <\x00>", File: "b.yaml", Failures: []ruletest.Failure{{File: "b.yaml", Line: 3, Message: "status", Expected: "x", Got: "y"}}},
	})
	require.NoError(t, err)
	var read struct {
		Tests    int      `xml:"tests,attr"`
		Failed   int      `xml:"failures,attr"`
		Failures []string `xml:"testsuite>testcase>failure"`
	}
	require.NoError(t, xml.Unmarshal(text, &read))
	assert.Equal(t, 2, read.Tests)
	assert.Equal(t, 1, read.Failed)
	assert.Equal(t, []string{"b.yaml:3: status\n  expected: x\n  got:      y"}, read.Failures)
}

func TestAFaultBehindAnAliasIsToldOnce(t *testing.T) {
	const test = "- {name: %s, given: [%s], expect: {runs: []}}\n"
	_, failures := ruletest.Parse("t.yaml", fmt.Sprintf(test+test, "a", "&push {webhook: null}", "b", "*push"))
	require.Len(t, failures, 1)
	assert.Contains(t, failures[0].Message, "webhook: got null")
}

func TestAMissingRunComesWithWhatBecameOfTheEvents(t *testing.T) {
	site, _ := unpack(t)
	const book = "{event: run, data: {book: local}}"
	cases, _ := ruletest.Parse("t", "given: ["+book+", {event: rnu}, {pause: run}, "+book+"]\nexpect: {runs: [{}, {}]}")
	require.Len(t, cases, 1)
	failures, err := cases[0].Run(t.Context(), site)
	require.NoError(t, err)
	assert.Regexp(t, `at 0s: succeeded\n +no rule's tag matched rnu\n +rule run, for run: paused: [^\n]+\n?$`, ruletest.Result{Failures: failures}.Report())
}
