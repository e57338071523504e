package journal

import (
	"context"
	"sync"
)

// Readers that keep up never leave these bounds, and so decode nothing.
const (
	recentCommits = 512
	recentBytes   = 2 << 20
)

// recent holds the last commits that it was given, and wakes those who wait for one.
type recent struct {
	mu      sync.Mutex
	last    uint64
	grown   chan struct{} // closed when last grows; nil while nobody waits
	commits map[uint64]kept
	order   []uint64
	bytes   int
}

type kept struct {
	Commit
	size int
}

func newRecent(last uint64) *recent { return &recent{last: last, commits: map[uint64]kept{}} }

func (r *recent) add(commit Commit, size int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, held := r.commits[commit.Seq]; held {
		return
	}
	// Making room first keeps even an outsize commit until the next one.
	for len(r.order) >= recentCommits || len(r.order) > 0 && r.bytes > recentBytes {
		r.bytes -= r.commits[r.order[0]].size
		delete(r.commits, r.order[0])
		r.order = r.order[1:]
	}
	r.commits[commit.Seq], r.order, r.bytes = kept{commit, size}, append(r.order, commit.Seq), r.bytes+size
}

// reach notes that the log has a commit, and so all those before it.
func (r *recent) reach(seq uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if seq <= r.last {
		return
	}
	if r.last = seq; r.grown != nil {
		close(r.grown)
		r.grown = nil
	}
}

func (r *recent) get(seq uint64) (Commit, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	commit, ok := r.commits[seq]
	return commit.Commit, ok
}

func (r *recent) head() uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.last
}

func (r *recent) await(ctx context.Context, seq uint64) error {
	for ctx.Err() == nil {
		r.mu.Lock()
		if r.last >= seq {
			r.mu.Unlock()
			return nil
		}
		if r.grown == nil {
			r.grown = make(chan struct{})
		}
		grown := r.grown
		r.mu.Unlock()
		select {
		case <-grown:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
