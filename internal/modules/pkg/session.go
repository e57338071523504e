package pkg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// rememberedRuns is how many concurrent runs can each be held to one refresh.
const rememberedRuns = 64

type family struct {
	tools
	sources *source.Fetcher
	// turn is held by the call that may change the host, and guards the fields below.
	turn          chan struct{}
	refreshed     time.Time
	refreshedRuns []string
}

// session is one call's dealings with the package manager.
type session struct {
	*family
	call    *orchestrate.Call
	manager manager
	// had is what the call found, and have what there is now.
	had, have inventory
	// downloads, once set, is a directory that goes when the call ends.
	downloads string
}

type (
	sessionFunc[A any] func(context.Context, *session, A) (orchestrate.Result, error)
	callFunc[A any]    = func(context.Context, *orchestrate.Call, A) (orchestrate.Result, error)
)

// atOnce makes a function that does not wait for its turn, and so may not change or refresh anything.
func atOnce[A any](f *family, run sessionFunc[A]) callFunc[A] {
	return func(ctx context.Context, call *orchestrate.Call, args A) (_ orchestrate.Result, err error) {
		if repos, ok := any(args).(interface{ check() error }); ok {
			if err := repos.check(); err != nil {
				return orchestrate.Result{}, err
			}
		}
		s := &session{family: f, call: call}
		if s.manager, err = f.manager(); err != nil {
			return orchestrate.Result{}, err
		}
		if s.had, err = s.manager.list(ctx); err != nil {
			return orchestrate.Result{}, err
		}
		s.have = s.had
		defer func() { _ = os.RemoveAll(s.downloads) }()
		return run(ctx, s, args)
	}
}

func inTurn[A any](f *family, run sessionFunc[A]) callFunc[A] {
	return func(ctx context.Context, call *orchestrate.Call, args A) (orchestrate.Result, error) {
		select {
		case f.turn <- struct{}{}:
			defer func() { <-f.turn }()
			return atOnce(f, run)(ctx, call, args)
		case <-ctx.Done():
			return orchestrate.Result{}, fmt.Errorf("waiting for another package operation to end: %w", context.Cause(ctx))
		}
	}
}

// after lists the packages again after a change, which may have got some way even if it failed.
func (s *session) after(ctx context.Context, failure error) error {
	now, err := s.manager.list(ctx)
	if err == nil {
		s.have = now
	}
	return errors.Join(failure, err)
}

func (s *session) changes() value.Map { return s.have.changesSince(s.had, complete) }

// outcome is the result of a module, which tells of its changes even if it failed.
func outcome(changes value.Map, err error) (orchestrate.Result, error) {
	if err != nil && changes.Len() > 0 {
		err = fmt.Errorf("%w\nchanges until then: %s", err, changes)
	}
	return host.Return(changes, err)
}

// refresh fetches the lists of packages if the arguments ask for it, or leave it
// open and this run has not done so yet. A dry run makes do with the lists that there are.
func (s *session) refresh(ctx context.Context, from repoArgs) error {
	wanted := s.call.Run == "" || !slices.Contains(s.refreshedRuns, s.call.Run)
	if from.Refresh != nil {
		wanted = *from.Refresh
	}
	if !wanted || s.call.Test {
		return nil
	}
	_, err := s.fetchLists(ctx, from, false)
	return err
}

func (s *session) fetchLists(ctx context.Context, from repoArgs, failhard bool) (value.Value, error) {
	last := s.refreshed
	if info, err := os.Stat(s.host.File(s.manager.stamp())); err == nil && info.ModTime().After(last) {
		last = info.ModTime()
	}
	if from.CacheValidTime > 0 && time.Since(last) < from.CacheValidTime {
		return value.Map{}, nil
	}
	lists, err := s.manager.refresh(ctx, from, failhard)
	if err != nil {
		return nil, err
	}
	s.refreshed = time.Now()
	s.refreshedRuns = append(s.refreshedRuns[max(0, len(s.refreshedRuns)+1-rememberedRuns):], s.call.Run)
	return lists, nil
}

// offers returns what the repositories have under the names, after any refresh.
func (s *session) offers(ctx context.Context, names []string, from repoArgs) (map[string]offer, error) {
	if len(names) == 0 {
		return nil, nil
	}
	if err := s.refresh(ctx, from); err != nil {
		return nil, err
	}
	return s.manager.offers(ctx, s.have, names, from)
}

// newer reports whether a version is newer than any that is installed of the package.
func (s *session) newer(name, version string) bool {
	return version != "" && !slices.ContainsFunc(s.have.versions(name, complete), func(v string) bool { return s.manager.compare(v, version) >= 0 })
}
