package plugins

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

const (
	// describeLimit is how long a plugin has to describe itself.
	describeLimit = 10 * time.Second
	// glanceLimit is how long a look-up waits for that, as it cannot be cancelled.
	glanceLimit = 4 * time.Second
	// glancePause is how long look-ups then leave the plugin alone. Calls always try again.
	glancePause = time.Minute
)

// Set is the plugins of a tree, as a fallback for a registry. It is safe for concurrent use.
type Set struct {
	Files
	launcher
	logger                     *slog.Logger
	describeLimit, glanceLimit time.Duration

	mu     sync.Mutex
	known  map[id]*plugin
	grains map[string]value.Map // the last that each family gave
}

type id struct {
	kind   orchestrate.Kind
	family string
}

// plugin is one version of a file.
type plugin struct {
	id
	source      renderers.Source
	program     func() string // the name of its copy
	description atomic.Pointer[description]

	glancing sync.Mutex
	failed   time.Time
}

// NewSet returns the plugins among the files. It keeps the copies that it runs below dataDir.
func NewSet(files Files, dataDir string, processes *proc.Runner, logger *slog.Logger) *Set {
	return &Set{
		Files: files, launcher: launcher{programDir(dataDir), processes}, logger: logger,
		describeLimit: describeLimit, glanceLimit: glanceLimit, known: map[id]*plugin{},
	}
}

// load returns the present version of a plugin.
func (s *Set) load(ctx context.Context, kind orchestrate.Kind, family string) (*plugin, error) {
	src, err := s.find(ctx, kind, family)
	key := id{kind, family}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		delete(s.known, key)
		return nil, err
	}
	if p := s.known[key]; p == nil || p.source != src {
		s.known[key] = &plugin{id: key, source: src, program: sync.OnceValue(func() string { return programName(family, digest(src.Text)) })}
	}
	return s.known[key], nil
}

// glance returns a plugin's description, or nil if that is not to be had soon.
func (s *Set) glance(p *plugin) *description {
	p.glancing.Lock()
	defer p.glancing.Unlock()
	if d := p.description.Load(); d != nil || time.Since(p.failed) < glancePause {
		return d
	}
	d, err := s.describe(context.Background(), p, s.glanceLimit)
	if err != nil {
		p.failed = time.Now()
		s.logger.Warn("a plugin's functions are not known", "error", err)
	}
	return d
}

// Lookup returns a plugin's function. If the plugin is broken, so that nobody can tell,
// it returns one whose call says so.
func (s *Set) Lookup(kind orchestrate.Kind, name string) (orchestrate.Function, bool) {
	family, fun, _ := strings.Cut(name, ".")
	p, err := s.load(context.Background(), kind, family)
	switch {
	case absent(err):
		return orchestrate.Function{}, false
	case err != nil:
		return failing(kind, name, err), mayHave(renderers.Source{}, fun)
	}
	d := s.glance(p)
	if d == nil {
		return s.undescribed(p, name), mayHave(p.source, fun)
	}
	f, ok := d.functions[fun]
	if !ok {
		return orchestrate.Function{}, false
	}
	about := orchestrate.About{Kind: kind, Name: name, Help: f.help, ReadOnly: f.readOnly, Idempotent: f.idempotent}
	return orchestrate.Declare(about, f.params, func(ctx context.Context, call *orchestrate.Call, args value.Map) (orchestrate.Result, error) {
		return s.call(ctx, p, f, call.Context, args)
	}), true
}

// undescribed asks again when it is called, since an earlier step may have installed an interpreter.
func (s *Set) undescribed(p *plugin, name string) orchestrate.Function {
	about := orchestrate.About{Kind: p.kind, Name: name}
	return orchestrate.Define(about, func(ctx context.Context, call *orchestrate.Call, a anyArgs) (orchestrate.Result, error) {
		if _, err := s.describe(ctx, p, s.describeLimit); err != nil {
			return orchestrate.Result{}, err
		}
		result, err := call.Invoke(ctx, p.kind, name, a.Args, a.Kwargs)
		if cause := errors.Unwrap(err); cause != nil {
			err = cause // the caller's own Invoke names the function
		}
		return result, err
	})
}

// Names lists the functions of the plugins that describe themselves.
func (s *Set) Names(kind orchestrate.Kind) []string {
	families, err := s.families(context.Background(), kind)
	if err != nil {
		s.logger.Warn("the plugins cannot be listed", "error", err)
	}
	descriptions := make([]*description, len(families))
	var wg sync.WaitGroup
	for i, family := range families {
		if p, err := s.load(context.Background(), kind, family); err == nil {
			wg.Go(func() { descriptions[i] = s.glance(p) })
		}
	}
	wg.Wait()
	var names []string
	for i, d := range descriptions {
		if d != nil {
			for _, fun := range d.order {
				names = append(names, families[i]+"."+fun)
			}
		}
	}
	return names
}

// WantsPillar reports whether a module function may be one that is given the pillar.
func (s *Set) WantsPillar(name string) bool {
	family, _, _ := strings.Cut(name, ".")
	s.mu.Lock()
	p := s.known[id{orchestrate.Module, family}]
	s.mu.Unlock()
	if p == nil {
		return false
	}
	d := p.description.Load()
	return d == nil || d.wants.pillar
}
