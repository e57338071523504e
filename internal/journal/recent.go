package journal

import (
	"context"
	"sync"
	"time"
)

const (
	// Commits are held until all who follow the log are recentBytes past them, so they decode nothing.
	// One that is more than mostBytes behind does, as it would otherwise fill the memory.
	recentBytes, mostBytes = 2 << 20, 16 << 20
	// commitBytes is charged for each commit besides its size.
	commitBytes = 1 << 10

	overtakenTime = 50 * time.Millisecond
)

// recent holds the last commits that it was given, and wakes those who wait for one.
type recent struct {
	mu        sync.Mutex
	last      uint64
	grown     chan struct{} // closed when last grows or a gap is filled; nil while nobody waits
	commits   map[uint64]kept
	order     []uint64
	bytes     int64 // of all that it was ever given
	followers map[*follower]struct{}
}

type kept struct {
	Commit
	start int64 // the bytes before it
}

// follower is the start of the last commit that a reader has found here. It is guarded by its recent's mu.
type follower struct{ start int64 }

func newRecent(last uint64) *recent {
	return &recent{last: last, commits: map[uint64]kept{}, followers: map[*follower]struct{}{}}
}

func (r *recent) add(commit Commit, size int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, held := r.commits[commit.Seq]; held {
		return
	}
	r.commits[commit.Seq], r.order = kept{commit, r.bytes}, append(r.order, commit.Seq)
	r.bytes += int64(size) + commitBytes
	r.shed()
	if commit.Seq <= r.last {
		r.wake()
	}
}

// shed keeps the last commit, even an outsize one. The caller holds mu.
func (r *recent) shed() {
	slowest := r.bytes
	for f := range r.followers {
		slowest = min(slowest, f.start)
	}
	for from := max(slowest-recentBytes, r.bytes-mostBytes); len(r.order) > 1 && r.commits[r.order[0]].start < from; {
		delete(r.commits, r.order[0])
		r.order = r.order[1:]
	}
}

// move notes which commit a follower has come to.
func (r *recent) move(f *follower, seq uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if commit, held := r.commits[seq]; held {
		f.start, r.followers[f] = commit.start, struct{}{}
		r.shed()
	}
}

func (r *recent) leave(f *follower) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.followers, f)
}

// reach notes that the log has a commit, and so all those before it.
func (r *recent) reach(seq uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if seq > r.last {
		r.last = seq
		r.wake()
	}
}

// wake's caller holds mu.
func (r *recent) wake() {
	if r.grown != nil {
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
	return r.until(ctx, func() bool { return r.last >= seq })
}

// awaitOvertaken waits a moment for a commit whose writer has been slower to tell of it than that of a later one.
func (r *recent) awaitOvertaken(ctx context.Context, seq uint64) {
	noGap := func() bool {
		_, held := r.commits[seq]
		return held || len(r.order) == 0 || seq < r.order[0]
	}
	r.mu.Lock()
	overtaken := !noGap()
	r.mu.Unlock()
	if overtaken {
		ctx, cancel := context.WithTimeout(ctx, overtakenTime)
		defer cancel()
		_ = r.until(ctx, noGap) // or else the store has it
	}
}

// until calls holds under mu.
func (r *recent) until(ctx context.Context, holds func() bool) error {
	for ctx.Err() == nil {
		r.mu.Lock()
		if holds() {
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
