package handover_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/catalog"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/saltbridge/handover"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func TestWhatGoesToSalt(t *testing.T) {
	settings, own := &config.SaltBridge{URL: "https://salt.example.com", HandOver: []string{"runner.*"}}, catalog.Functions()
	for name, want := range map[string]bool{"cron.present": true, "cron.mod_watch": true, "cmd.run": false, "slack.mod_watch": false, "no name": false} {
		assert.Equal(t, want, handover.Goes(settings, own, orchestrate.State, name), name)
	}
	for name, want := range map[string]bool{"mine.get": true, "state.orch": false, "salt.execute": false} {
		assert.Equal(t, want, handover.Goes(settings, own, orchestrate.Runner, name), name)
	}
	assert.False(t, handover.Goes(&config.SaltBridge{}, own, orchestrate.State, "cron.present"))
}

// Neither process has a client, so a call of Salt would be an error.
func TestAStartThatACrashCutOffIsNotRepeated(t *testing.T) {
	settings := &config.SaltBridge{URL: "https://salt.example.com"}
	inNewProcess := func(wake *orchestrate.Wake) orchestrate.Result {
		call := orchestrate.Call{Host: &orchestrate.Host{Functions: handover.New(settings, nil).Over(orchestrate.NewRegistry())}, Wake: wake}
		result, err := call.Invoke(t.Context(), orchestrate.Runner, "custom.note", value.List{}, value.Map{})
		require.NoError(t, err)
		return result
	}
	result := inNewProcess(&orchestrate.Wake{Memo: inNewProcess(nil).Await.Memo})
	assert.Equal(t, orchestrate.Failed, result.Verdict)
	assert.Contains(t, result.Comment.Text(), "cannot know whether Salt started custom.note")
}
