package state_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTopFilesOfSeveralSaltenvs(t *testing.T) {
	m := newMinion(t, files{
		"base/top.sls": "base: {'*': [b]}\ndev: {'*': [d_by_base]}\nbare: {'*': [bare_by_base]}",
		"dev/top.sls":  "dev: {'*': [d_by_dev]}\nbase: {'web*': [b_by_dev]}",
		"qa/top.sls":   "{{ saltenv }}: {'*': [q]}",
		"bare/x.sls":   "",
	})
	for opts, want := range map[string]string{
		"":                                     `{"base":["b"],"dev":["d_by_base"],"bare":["bare_by_base"],"qa":["q"]}`,
		"top_file_merging_strategy: same":      `{"base":["b"],"bare":["bare_by_base"],"dev":["d_by_dev"],"qa":["q"]}`,
		"top_file_merging_strategy: merge_all": `{"base":["b","b_by_dev"],"dev":["d_by_base","d_by_dev"],"bare":["bare_by_base"],"qa":["q"]}`,
		"top_file_merging_strategy: other":     `["top_file_merging_strategy is \"other\"; want merge, same or merge_all"]`,
		"saltenv: dev":                         `{"dev":["d_by_dev"]}`,
		"state_top_saltenv: qa":                `{"qa":["q"]}`,
		"env_order: [qa, dev, none]":           `{"qa":["q"],"dev":["d_by_dev"]}`,
	} {
		m.Opts = m.data("id: web1\n" + opts)
		assert.Equal(t, want, fmt.Sprint(m.call("show_top", "").Value), opts)
	}
}

func TestHighstateReadsEachFileFromItsSaltenv(t *testing.T) {
	m := newMinion(t, files{
		"base/site.sls": `
include: [more, absent]
base:
  webs: [match: nodegroup, app]
  'app:tier:gold': [match: pillar, ignore_missing: True, absent, 'none.*', gold]
dev:
  '*': [app]`,
		"base/more.sls": "base: {'L@web1,web2': [listed]}",
		"base/app.sls":  "{{ saltenv }}: do.it", "base/gold.sls": "gold: do.it", "base/listed.sls": "listed: do.it",
		"dev/app.sls": "{{ saltenv }}: do.it",
	})
	m.Opts = m.data("{id: web1, state_top: 'salt://site.sls', nodegroups: {webs: 'G@role:web'}}")
	assert.Equal(t, "base=true gold=true listed=true dev=true", brief(m.call("highstate", "")))
}

func TestTopFileErrorsNameTheirLine(t *testing.T) {
	for top, want := range map[string]string{
		"base:\n  '*': [a]\n  'web* and': [b]": "top.sls:3: ",
		"base:\n  - a":                         "top.sls:1: environment base holds a list",
		"- a":                                  "top.sls:1: the top file holds a list",
		"\n{{ nope }}":                         "top.sls:2: ",
		"include: [a..b]":                      "top.sls:1: ",
	} {
		result := newMinion(t, files{"base/top.sls": top}).call("highstate", "")
		assert.Equal(t, 1, result.Retcode, top)
		assert.Contains(t, fmt.Sprint(result.Value), want)
	}
}
