package driver

import (
	"context"
	"fmt"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/renderers"
)

// feed matches the events after the cursor against the rules, and hands them to
// the loop a commit at a time. While the loop is full, they wait in the log.
func (d *Driver) feed(ctx context.Context, cursor core.Position) error {
	err := d.log.Follow(ctx, cursor.Seq, func(commit journal.Commit) error {
		var arrived []core.Arrived
		find := d.finder(ctx)
		for i, record := range commit.Records {
			if at := (core.Position{Seq: commit.Seq, Index: i}); record.Event != nil && cursor.Before(at) {
				arrived = append(arrived, core.Arrived{At: at, Event: record.Event, Matches: d.match(record.Event, find)})
			}
			if ctx.Err() != nil {
				return nil
			}
		}
		if len(arrived) > 0 {
			select {
			case d.loop.arrivals <- arrived:
			case <-ctx.Done():
			}
		}
		return nil
	})
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("read events: %w", err)
}

func (d *Driver) match(event *reactor.Event, find reactor.Finder) (matches []reactor.Match) {
	err := contain(func() error {
		matches = d.config.Rules.Match(*event, find)
		return nil
	})
	if err != nil {
		return []reactor.Match{{Rule: "*", Outcome: reactor.Failed, Detail: err.Error()}}
	}
	return matches
}

// finder looks each name up once, however many events of one commit reach it.
func (d *Driver) finder(ctx context.Context) reactor.Finder {
	found := map[string][]reactor.File{}
	return func(name string) (files []reactor.File, err error) {
		if files = found[name]; files == nil {
			files, err = d.find(ctx, name)
			found[name] = files
		}
		return files, err
	}
}

func (d *Driver) find(ctx context.Context, name string) ([]reactor.File, error) {
	names, err := d.expand(ctx, name)
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("no file matches %s", name)
	}
	if err != nil {
		return nil, err
	}
	files := make([]reactor.File, len(names))
	for i, name := range names {
		// A file that cannot be read is reported when it is rendered.
		files[i] = reactor.File{Name: name, Path: name}
		if source, _, err := d.reactionFile(ctx, name); err == nil {
			files[i].Path = source.Path
		}
	}
	return files, nil
}

func (d *Driver) expand(ctx context.Context, name string) ([]string, error) {
	pattern, env, inTree := tree.ParseURL(name)
	switch {
	case !inTree && glob.HasMeta(name):
		return tree.GlobPath(name)
	case !inTree || !glob.HasMeta(pattern):
		return []string{name}, nil
	}
	names, err := d.config.Tree.Glob(ctx, env, pattern)
	for i := range names {
		if names[i] = "salt://" + names[i]; env != "" {
			names[i] += "?saltenv=" + env
		}
	}
	return names, err
}

func (d *Driver) reactionFile(ctx context.Context, name string) (source renderers.Source, env string, err error) {
	if path, env, ok := tree.ParseURL(name); ok {
		source, err = d.config.Tree.Load(ctx, env, path)
		return source, env, err
	}
	source, err = d.config.Tree.LoadPath(name)
	return source, "", err
}
