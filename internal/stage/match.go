package stage

import (
	"context"
	"fmt"
	"time"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/renderers"
)

// Match says what the rules make of an event.
func Match(rules *reactor.Rules, event *reactor.Event, now time.Time, find reactor.Finder) (matches []reactor.Match) {
	err := contain(func() error {
		matches = rules.Match(*event, now, find)
		return nil
	})
	if err != nil {
		return []reactor.Match{{Rule: "*", Outcome: reactor.Failed, Detail: err.Error()}}
	}
	return matches
}

// Finder looks each name up once, however many events reach it. Make a new one to see new files.
func (s *Stage) Finder(ctx context.Context) reactor.Finder {
	found := map[string][]reactor.File{}
	return func(name string) (files []reactor.File, err error) {
		if files = found[name]; files == nil {
			files, err = s.find(ctx, name)
			found[name] = files
		}
		return files, err
	}
}

func (s *Stage) find(ctx context.Context, name string) ([]reactor.File, error) {
	names, err := s.expand(ctx, name)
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
		if source, _, err := s.reactionFile(ctx, name); err == nil {
			files[i].Path = source.Path
		}
	}
	return files, nil
}

func (s *Stage) expand(ctx context.Context, name string) ([]string, error) {
	pattern, env, inTree := tree.ParseURL(name)
	switch {
	case !inTree && glob.HasMeta(name):
		return tree.GlobPath(name)
	case !inTree || !glob.HasMeta(pattern):
		return []string{name}, nil
	}
	names, err := s.Tree.Glob(ctx, env, pattern)
	for i := range names {
		if names[i] = "salt://" + names[i]; env != "" {
			names[i] += "?saltenv=" + env
		}
	}
	return names, err
}

func (s *Stage) reactionFile(ctx context.Context, name string) (source renderers.Source, env string, err error) {
	if path, env, ok := tree.ParseURL(name); ok {
		source, err = s.Tree.Load(ctx, env, path)
		return source, env, err
	}
	source, err = s.Tree.LoadPath(name)
	return source, "", err
}
