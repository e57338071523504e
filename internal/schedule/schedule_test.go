package schedule_test

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/schedule"
	"github.com/natron/natron/internal/valuetest"
)

func parse(t *testing.T, id, keys string) (*schedule.Job, error) {
	given := valuetest.YAML(t, "{function: test.ping, "+keys+"}")
	return schedule.Parse(config.Entry{Setting: "schedule", Name: "j", Located: config.Located{Value: given}}, id)
}

// starts lists when a job that takes so long starts within a time, from a Monday's local midnight.
func starts(t *testing.T, id, keys string, takes, within time.Duration) (times []time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		job, err := parse(t, id, keys)
		require.NoError(t, err)
		monday := time.Date(2000, 1, 3, 0, 0, 0, 0, time.Local)
		time.Sleep(time.Until(monday))
		ctx, cancel := context.WithTimeout(t.Context(), within+time.Millisecond)
		defer cancel()
		var mu sync.Mutex
		job.Run(ctx, slog.New(slog.DiscardHandler), func() {
			mu.Lock()
			times = append(times, time.Since(monday))
			mu.Unlock()
			time.Sleep(takes)
		})
	})
	return times
}

func TestTimes(t *testing.T) {
	const h = time.Hour
	for _, c := range []struct {
		keys  string
		takes time.Duration
		want  []time.Duration
	}{
		{"hours: 19, minutes: 59, seconds: 60", 0, []time.Duration{20 * h, 40 * h}},
		{"days: 1, run_on_start: true", 0, []time.Duration{0, 24 * h, 48 * h}},
		{"days: 1, run_on_start: true, enabled: false", 0, nil},
		{"hours: 10", 25 * h, []time.Duration{10 * h, 40 * h}},
		{"hours: 10, maxrunning: 2", 25 * h, []time.Duration{10 * h, 20 * h, 40 * h}},
		{"cron: '0 3 * * *'", 0, []time.Duration{3 * h, 27 * h}},
		{"cron: '0 3 * * TUE 15'", 0, []time.Duration{27*h + 15*time.Second}},
		{"when: ['5:00pm', 'Tuesday 1:00 AM', '2000-01-03 02:00']", 0, []time.Duration{2 * h, 17 * h, 25 * h, 41 * h}},
		{"once: '2000-01-04T06:00:00'", 0, []time.Duration{30 * h}},
		{"once: '1999-01-04T06:00:00'", 0, nil},
	} {
		assert.Equal(t, c.want, starts(t, "web1", c.keys, c.takes, 48*h), c.keys)
	}
}

func TestSplayDiffersByMachineAndOutlastsARestart(t *testing.T) {
	const keys, within = "cron: '0 * * * *', splay: {start: 60, end: 600}", 24*time.Hour - time.Second
	times := starts(t, "web1", keys, 0, within)
	require.Len(t, times, 24)
	for i, at := range times {
		assert.InDelta(t, 330, (at - time.Duration(i)*time.Hour).Seconds(), 270)
	}
	assert.Equal(t, times, starts(t, "web1", keys, 0, within))
	assert.NotEqual(t, times, starts(t, "web2", keys, 0, within))
}

func TestFaults(t *testing.T) {
	for keys, want := range map[string]string{
		"args: []":                              "it needs a time",
		"secnds: 5":                             `secnds: unknown key; closest is "seconds"`,
		"seconds: -1":                           "seconds: got -1, want 0 to",
		"seconds: 1, cron: '* * * * *'":         "it can have only one of",
		"cron: '61 * * * *'":                    "cron: end of range (61)",
		"cron: ''":                              "cron: write five fields",
		"when: teatime":                         `when: got "teatime", want a time`,
		"seconds: 1, splay: {start: 9, end: 1}": "splay: want seconds or",
		"seconds: 1, maxrunning: 0":             "maxrunning is 0",
		"seconds: 1, returner: mysql":           "returner: natron does not support this",
	} {
		_, err := parse(t, "web1", keys)
		require.Error(t, err, keys)
		assert.True(t, strings.HasPrefix(err.Error(), "pillar schedule:j: "+want), "%s: %s", keys, err)
	}
}
