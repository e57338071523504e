package fleet

import (
	"context"
	"io/fs"

	"github.com/natron/natron/internal/wire"
)

// Cluster is a master's share of a fleet that has several. Every master hears all that
// minions send, and so sees its own jobs through. Only one, the minion's keeper, answers.
type Cluster interface {
	// Keeps reports whether this master is a minion's keeper.
	Keeps(id string) bool
	// Leased reports whether a partition's jobs are still this master's to send.
	Leased(partition int) bool
	// Job finds a job that a minion has yet to answer, whichever master has sent it.
	Job(ctx context.Context, jid, minion string) (wire.Job, error)
}

// alone is the share of a master that has no cluster.
type alone struct{}

func (alone) Keeps(string) bool { return true }
func (alone) Leased(int) bool   { return true }

func (alone) Job(context.Context, string, string) (wire.Job, error) {
	return wire.Job{}, fs.ErrNotExist
}

func (f *Fleet) overhear(id string, beat wire.Heartbeat) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hear(f.minion(id), beat)
}

// Adopt has minions make again the calls that nobody answered while a partition had no master.
func (f *Fleet) Adopt(int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rouse()
}

// rouse has the minions that this master keeps repeat their calls. The caller holds mu.
func (f *Fleet) rouse() {
	f.later("reach the minions", func(context.Context) error {
		order := f.Server.Encode(wire.Order{Again: true})
		for _, id := range f.Keys.Accepted() {
			if f.Cluster.Keeps(id) {
				_ = f.Server.Send(id, "again", order) // or else its calls time out
			}
		}
		return nil
	})
}

// Shaken is for when messages may have been lost, and minions be looking for another master. Their grace begins anew.
func (f *Fleet) Shaken() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.listenAnew()
	f.rouse()
}

// Release forgets the jobs of a partition that has left this master.
func (f *Fleet) Release(partition int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, m := range f.minions {
		for jid, a := range m.jobs {
			if a.partition == partition {
				m.release(jid)
			}
		}
	}
}

// Answered forgets a job that a minion has answered.
func (f *Fleet) Answered(id, jid string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.minion(id).release(jid)
}
