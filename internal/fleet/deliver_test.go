package fleet

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/orchestrate"
)

type fullEngine struct{ Engine }

func (fullEngine) Accepting() error { return journal.ErrFull }

func TestAFullStoreTakesOnlyEventsThatMayBeAheadOfAResult(t *testing.T) {
	f := &Fleet{Config: Config{Engine: fullEngine{}}, minions: map[string]*minion{}}
	f.minion("busy").jobs = map[string]*assignment{"1": {}}
	event, result := core.Item{Event: &core.Emission{Tag: "tag"}}, core.Item{Answer: &orchestrate.Answer{}}
	from := func(id string, items ...core.Item) error {
		return f.roomFor(core.Delivered{Minion: id, Spool: "spool", Items: items})
	}
	assert.NoError(t, from("idle", event, result))
	assert.NoError(t, from("busy", event))
	require.ErrorIs(t, from("idle", event), journal.ErrFull)
	require.ErrorIs(t, from("busy/call", event), journal.ErrFull)
	assert.NotContains(t, f.minions, "busy/call", "no revocation would remove it")
}
