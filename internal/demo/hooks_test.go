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
		changes := value.NewMap(value.F("stdout", value.Str("shipped shop")))
		return result{hook{app: "shop", branch: "main"}, api.Reaction{Outcome: reactor.Ran}, &api.Run{
			RunSummary: api.RunSummary{Status: orchestrate.StatusSucceeded},
			Pillar:     value.NewMap(value.F("app", value.Str("shop"))),
			Steps:      []api.Step{{Result: value.NewMap(value.F("changes", changes))}},
		}}
	}
	require.NoError(t, sound().check())
	for fault, spoil := range map[string]func(*result){
		"should have been false": func(r *result) { r.branch = "draft" },
		"no run started":         func(r *result) { r.run = nil },
		"ended as failed":        func(r *result) { r.run.Status = orchestrate.StatusFailed },
		"not its own":            func(r *result) { r.run.Pillar = value.NewMap(value.F("app", value.Str("blog"))) },
		"the command printed":    func(r *result) { r.run.Steps = nil },
	} {
		r := sound()
		spoil(&r)
		assert.ErrorContains(t, r.check(), fault)
	}
}
