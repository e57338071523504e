package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/orchestrate"
)

func TestWhyShowsAJobsDetailsBelowItsMinions(t *testing.T) {
	job := api.Job{Answers: []api.Answer{{Minion: "web2", Status: orchestrate.MinionFailed}}}
	_, _, details := describeLink(api.Link{Job: &job, Details: []string{"state check failed on web2: no"}})
	assert.Equal(t, "  failed: web2\n  state check failed on web2: no\n", details)
}
