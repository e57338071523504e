package jobs

import (
	"context"
	"errors"
	"time"
)

// A record that no job has claimed is dropped at this age. Without one a job is never sent again.
const recordLife = 30 * 24 * time.Hour

// Record says how far a job has got with some of its minions.
type Record struct {
	JID string    `pack:"jid"`
	At  time.Time `pack:"at"`
	// Waiting certainly have not been sent the job, unless another record says that they have.
	Waiting []string `pack:"waiting"`
	Sent    []string `pack:"sent"`
}

// Store keeps records. Its methods return once the change is on disk.
type Store interface {
	Load(ctx context.Context, take func(key string, r Record)) error
	Put(ctx context.Context, key string, r Record) error
	Delete(ctx context.Context, key string) error
}

// inheritance is what the records from before a restart say of one job.
type inheritance struct {
	keys []string
	sent map[string]bool // has each minion that is on record
}

func (j *Jobs) inherit(ctx context.Context) error {
	var stale []string
	err := j.Store.Load(ctx, func(key string, r Record) {
		if time.Since(r.At) > recordLife {
			stale = append(stale, key)
			return
		}
		past := j.inherited[r.JID]
		if past == nil {
			past = &inheritance{sent: map[string]bool{}}
			j.inherited[r.JID] = past
		}
		past.keys = append(past.keys, key)
		for _, id := range r.Waiting {
			if !past.sent[id] {
				past.sent[id] = false
			}
		}
		for _, id := range r.Sent {
			past.sent[id] = true
		}
	})
	for _, key := range stale {
		err = errors.Join(err, j.Store.Delete(ctx, key))
	}
	return err
}

// Has reports whether a job was on its way through Salt to a minion before the restart.
// It must stay on that way, even if the minion has become natron's own since.
func (j *Jobs) Has(jid, minion string) (has bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if past := j.inherited[jid]; past != nil {
		_, has = past.sent[minion]
	}
	return has
}
