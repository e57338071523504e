package saltfmt_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func TestStatesShowsFinishedStepsByRunNumber(t *testing.T) {
	secret := value.Concat(value.Str("login "), value.MarkedStr("hunter2", value.Secret))
	run := orchestrate.NewRun(orchestrate.Context{}, &orchestrate.Plan{Steps: []orchestrate.Step{
		{ID: "probe", Mode: orchestrate.ModeProbe, Parallel: true},
		{ID: "late", Name: value.Str("/etc/a"), Fun: "file.managed", Parallel: true, Requisites: []orchestrate.Requisite{{Kind: "require", Steps: []int{0}}}},
		{ID: "early", Name: secret, Fun: "cmd.run", SLS: "web.app"},
		{ID: "unfinished", Fun: "cmd.run"},
	}})
	start := time.Date(2030, 1, 2, 3, 4, 5, 6000, time.Local)
	perform := func(step int, result orchestrate.Result) {
		run.Advance(start, orchestrate.Input{Kind: orchestrate.Begin, Step: step})
		run.Advance(start.Add(1500*time.Microsecond), orchestrate.Input{Kind: orchestrate.Returned, Step: step, Result: result})
	}
	run.Advance(start, orchestrate.Input{})
	perform(0, orchestrate.Result{})
	perform(1, orchestrate.Result{Verdict: orchestrate.WouldChange, Changes: value.NewMap(value.F("diff", value.Str("d")))})
	perform(2, orchestrate.Result{Verdict: orchestrate.Failed, Comment: value.Str("no"), Extra: value.NewMap(value.F("warnings", value.Strings("w")))})

	var got []string
	for key, entry := range saltfmt.States(run).All() {
		got = append(got, fmt.Sprint(key), fmt.Sprint(entry))
	}
	assert.Equal(t, []string{
		"cmd_|-early_|-login ********_|-run",
		`{"name":"login ********","result":false,"changes":{},"comment":"no","warnings":["w"],"__run_num__":0,"__sls__":"web.app","__id__":"early","start_time":"03:04:05.000006","duration":1.5}`,
		"file_|-late_|-/etc/a_|-managed",
		`{"name":"/etc/a","result":null,"changes":{"diff":"d"},"comment":"","__run_num__":1,"__sls__":null,"__id__":"late","start_time":"03:04:05.000006","duration":1.5}`,
	}, got)
}
