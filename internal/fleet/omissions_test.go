package fleet

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/internal/wire"
)

func TestOnlyNewHeartbeatsShowThatAJobIsLost(t *testing.T) {
	const jid, pace = "1", 5 * time.Second
	without := func(numbers ...uint64) (beats []wire.Heartbeat) {
		for _, n := range numbers {
			beats = append(beats, wire.Heartbeat{Number: n})
		}
		return beats
	}
	for name, c := range map[string]struct {
		beats []wire.Heartbeat
		apart time.Duration
		lost  bool
	}{
		"three new ones":              {without(7, 8, 9), pace, true},
		"across a restart":            {without(7, 1, 2), pace, true},
		"two new ones":                {without(7, 8), pace, false},
		"one that is sent again":      {without(7, 7, 7, 7), pace, false},
		"a beat and a hello, in turn": {without(7, 8, 7, 8, 7), pace, false},
		"many from a queue":           {without(1, 2, 3, 4, 5, 6), time.Millisecond, false},
		"one between lists it":        {append(without(7, 8), wire.Heartbeat{Number: 9, Jobs: []string{jid}}, wire.Heartbeat{Number: 10}), pace, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := &Fleet{Config: Config{Grace: 4 * pace}}
				f.life, f.end = context.WithCancel(t.Context())
				f.end() // so that it tells no engine
				m := &minion{jobs: map[string]*assignment{jid: {parcel: &parcel{job: wire.Job{JID: jid}}, taken: true}}}
				for _, beat := range c.beats {
					time.Sleep(c.apart)
					f.reconcile(m, beat)
				}
				assert.Equal(t, c.lost, m.jobs[jid] == nil)
			})
		})
	}
}
