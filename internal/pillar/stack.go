package pillar

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

func (j *job) prepareStack(q *question, pillar value.Map) {
	configs := j.stackConfigs(q.source.Stacks, pillar)
	q.name += " " + strings.Join(configs, ", ")
	// Each natron call has its own pid and cwd, and must still find the cached answer.
	q.inputs = value.NewList(value.Strings(configs...), pillar, j.Grains.Without("pid", "cwd"), j.opts.Without("grains"))
	q.ask = func(ctx context.Context) (value.Map, []reading, error) {
		s := &stack{job: j, pillar: pillar}
		for _, s.config = range configs {
			if err := s.apply(ctx); err != nil {
				return value.Map{}, nil, err
			}
		}
		return s.data, s.readings, nil
	}
}

func (j *job) stackConfigs(stacks []config.Stack, pillar value.Map) []string {
	env := cmp.Or(j.Pillarenv, j.Saltenv, "base")
	sources := value.NewMap(value.F("pillar", pillar), value.F("grains", j.Grains), value.F("opts", j.opts))
	var configs []string
	for _, s := range stacks {
		when := s.When
		if value.Equal(when, value.Str(tree.AnyEnv)) {
			when = value.Str(env)
		}
		if actual, _ := traverse.Get(sources, s.Selector, ""); s.Selector != "" && !value.Equal(actual, when) {
			continue
		}
		for _, path := range s.Files {
			if !strings.Contains(path, tree.AnyEnv) || tree.IsEnvName(env) {
				configs = append(configs, strings.ReplaceAll(path, tree.AnyEnv, env))
			}
		}
	}
	return configs
}

// reading records the files that a glob matched, so that an edit ends a cached answer.
type reading struct {
	Pattern string `pack:"pattern"`
	Digest  string `pack:"digest"`
}

func (c *Compiler) read(pattern string) ([]renderers.Source, reading, error) {
	paths, err := tree.GlobPath(pattern)
	if err != nil {
		return nil, reading{}, err
	}
	var files []renderers.Source
	sum := sha256.New()
	for _, path := range paths {
		src, err := c.files.LoadPath(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, reading{}, err
		}
		files = append(files, src)
		fmt.Fprintf(sum, "%q %d %s", path, len(src.Text), src.Text)
	}
	return files, reading{pattern, fmt.Sprintf("%x", sum.Sum(nil))}, nil
}

func (c *Compiler) unchanged(readings []reading) bool {
	return !slices.ContainsFunc(readings, func(then reading) bool {
		_, now, err := c.read(then.Pattern)
		return err != nil || now != then
	})
}

// stack builds a PillarStack: each config file lists files, which merge in turn.
type stack struct {
	*job
	pillar, data value.Map
	config       string // the path of the one in hand
	readings     []reading
}

// files returns the templates that match a glob, relative to the config file.
func (s *stack) files(pattern string) ([]renderers.Source, error) {
	dir := filepath.Dir(s.config)
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(glob.Escape(dir), pattern)
	}
	files, seen, err := s.read(pattern)
	s.readings = append(s.readings, seen)
	for i, f := range files {
		files[i].Name = strings.TrimPrefix(f.Path, dir+"/")
		files[i].Text = prelude(f.Text) + f.Text
	}
	return files, err
}

// prelude defines the variables that hold functions, which data cannot. It has
// no newline, so that line numbers hold.
func prelude(text string) string {
	if !strings.Contains(text, "__salt__") && !strings.Contains(text, "__stack__") {
		return ""
	}
	return `{% set __salt__ = salt %}{% set __stack__ = {'traverse': salt['` + traverseName + `'], 'cfg_path': __cfg_path__} %}`
}

// Load serves imports and includes.
func (s *stack) Load(_ context.Context, _, name string) (renderers.Source, error) {
	if !filepath.IsLocal(name) {
		return renderers.Source{}, fmt.Errorf("%q is not within %s", name, filepath.Dir(s.config))
	}
	files, err := s.files(glob.Escape(name))
	if len(files) == 0 {
		return renderers.Source{}, cmp.Or(err, fmt.Errorf("%q in %s: %w", name, filepath.Dir(s.config), fs.ErrNotExist))
	}
	return files[0], nil
}

func (s *stack) scope(src renderers.Source) renderers.Scope {
	scope := s.call(cmp.Or(s.Saltenv, "base"), s.pillar).Scope(value.NewMap(
		value.F("stack", s.data),
		value.F("minion_id", s.id),
		value.F("pillarenv", s.opts.Get("pillarenv")),
		value.F("ymlpath", value.Str(src.Path)),
		value.F("__opts__", s.opts),
		value.F("__grains__", s.Grains),
		value.F("__cfg_path__", value.Str(s.config)),
	))
	scope.Files, scope.Salt, scope.Decrypt = s, withTraverse{scope.Salt}, s.secrets.Decrypt
	return scope
}

// apply merges the files that the config file lists. As in Salt, a listed file need not exist.
func (s *stack) apply(ctx context.Context) error {
	found, err := s.files(glob.Escape(s.config))
	if len(found) == 0 {
		s.Log.Warn("cannot read a PillarStack config file", "file", s.config)
		return err
	}
	text, err := s.stackRenderer.Text(ctx, "jinja", found[0], s.scope(found[0]))
	if err != nil {
		return err
	}
	patterns, err := stackEntries(text)
	if err != nil {
		return &renderers.Error{File: s.config, Err: err}
	}
	for _, pattern := range patterns {
		files, err := s.files(pattern)
		for i := 0; err == nil && i < len(files); i++ {
			err = s.add(ctx, files[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *stack) add(ctx context.Context, src renderers.Source) error {
	doc, err := s.stackRenderer.Data(ctx, src, s.scope(src))
	if err != nil {
		return err
	}
	data, ok := doc.Value.(value.Map)
	if !ok {
		return faultAt(doc, nil, fmt.Errorf("a PillarStack file must hold a map, and this one holds %s", value.TypeName(doc.Value)))
	}
	if path, err := checkStrategies(data); err != nil {
		return faultAt(doc, path, err)
	}
	s.data = stackMaps(s.data, data)
	return nil
}

// stackEntries reads a rendered config file: a YAML list, or one glob on each line.
func stackEntries(text value.String) ([]string, error) {
	entries := lines(text)
	if doc, err := saltyaml.Parse(text); err == nil {
		if list, ok := doc.Value.(value.List); ok {
			if entries, err = coerce.Texts(list); err != nil {
				return nil, err
			}
		}
	}
	var patterns []string
	for _, entry := range entries {
		if _, err := guard.Pattern(entry, glob.Meta+"/\n"); err != nil {
			return nil, err
		}
		pattern, err := guard.Path(entry)
		if err != nil {
			return nil, err
		}
		if pattern = strings.TrimSpace(pattern); pattern != "" && pattern[0] != '#' {
			patterns = append(patterns, pattern)
		}
	}
	return patterns, nil
}

// lines splits text at the author's newlines.
func lines(text value.String) []value.String {
	var split []value.String
	start, at := 0, 0
	for stretch, marks := range text.Stretches() {
		for i, c := range stretch {
			if c == '\n' && marks&value.Outside == 0 {
				split, start = append(split, text.Slice(start, at+i)), at+i+1
			}
		}
		at += len(stretch)
	}
	return append(split, text.Slice(start, text.Len()))
}

const traverseName = "__stack__.traverse"

// withTraverse adds the function behind __stack__['traverse'].
type withTraverse struct{ renderers.Caller }

func (w withTraverse) Has(name string) bool { return name == traverseName || w.Caller.Has(name) }

func (w withTraverse) Call(ctx context.Context, name string, args value.List, kwargs value.Map) (value.Value, error) {
	if name != traverseName {
		return w.Caller.Call(ctx, name, args, kwargs)
	}
	params := []string{"data", "key", "default", "delimiter"}
	for i := range min(args.Len(), len(params)) {
		kwargs = kwargs.With(params[i], args.At(i))
	}
	key, err := coerce.Text(kwargs.Get("key"))
	if err != nil {
		return nil, fmt.Errorf("traverse: key: %w", err)
	}
	delimiter, _ := kwargs.Get("delimiter").(value.String)
	return traverse.Or(kwargs.Get("data"), key, delimiter.Text(), new(kwargs.Get("default")))
}
