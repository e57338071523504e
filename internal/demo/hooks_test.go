package demo

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

func TestCheckNoticesWhatIsNotAsClaimed(t *testing.T) {
	sound := func() result {
		return result{hook{"shop", "v2", "main", orchestrate.StatusSucceeded}, api.Reaction{Outcome: reactor.Ran}, &api.Run{
			RunSummary: api.RunSummary{Status: orchestrate.StatusSucceeded},
			Pillar:     value.NewMap(value.F("app", value.Str("shop")), value.F("version", value.Str("v2"))),
		}}
	}
	require.NoError(t, sound().check())
	for fault, spoil := range map[string]func(*result){
		"should have been false": func(r *result) { r.branch = "draft" },
		"no run started":         func(r *result) { r.run = nil },
		"ended as failed":        func(r *result) { r.run.Status = orchestrate.StatusFailed },
		"not its own":            func(r *result) { r.run.Pillar = r.run.Pillar.With("app", value.Str("blog")) },
	} {
		r := sound()
		spoil(&r)
		assert.ErrorContains(t, r.check(), fault)
	}
}

func TestCheckNoticesWrongFiles(t *testing.T) {
	found := machines()
	require.NoError(t, checkMachines(found))
	found[3].shop, found[5].blog = []string{"v1", "v2"}, []string{"v1", "root"}
	require.ErrorContains(t, checkMachines(found), "wrong on web4")
	require.ErrorContains(t, checkMachines(found), "wrong on web6")
}
