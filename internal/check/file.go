package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natron/natron/internal/jinja"
	"github.com/natron/natron/internal/pongo"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
)

// role is what a file is for.
type role uint8

const (
	unsorted role = iota // its content will tell
	likelyPillar
	states
	reactions
	top
	pillar
	data
	template // only parsed
)

// file is one file, and what its check found.
type file struct {
	*site
	functions       *functions
	path, root, env string
	role            role
	// named is set if a rule names the file, and imported if a template does.
	named, imported bool
	runbook         bool

	source renderers.Source
	// surveyed is what the source shows, and found what its renders do.
	surveyed, found []Finding
	declared        stepNames
	// imports and includes have the paths of other files: Jinja's, and the SLS's.
	imports, includes map[string]bool
}

func (f *file) check(ctx context.Context) {
	f.imports, f.includes = map[string]bool{}, map[string]bool{}
	if f.tree == nil {
		f.site = f.guessSite()
	}
	var err error
	if f.source, err = f.tree.LoadPath(f.path); err != nil {
		f.surveyed = findingsOf(err, f.path, Reference)
		return
	}
	f.source.Name = f.nameOf(f.source)
	if f.survey() && f.role != template {
		f.found = f.explore(ctx)
	}
	f.source = renderers.Source{}
}

// guessSite looks for other files in the likely root, then from the file's own folder upwards.
func (f *file) guessSite() *site {
	const mostFolders = 8
	dirs := []string{f.root}
	for dir := filepath.Dir(f.path); dir != "/" && len(dirs) < mostFolders; dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return &site{tree: tree.New([]tree.Env{{Name: tree.AnyEnv, Dirs: dirs}}), renderer: f.renderer, guessed: true}
}

// nameOf returns a file's name below the root, so that it has just one.
func (f *file) nameOf(src renderers.Source) string {
	if name, err := filepath.Rel(f.root, src.Path); err == nil && filepath.IsLocal(name) {
		return name
	}
	return src.Name
}

// sls returns the file's dotted name.
func (f *file) sls() string {
	stem := strings.TrimSuffix(strings.TrimSuffix(f.source.Name, ".sls"), "/init")
	return strings.NewReplacer("/", ".", ".", "_", "*", "_", "?", "_", "[", "_").Replace(strings.Trim(stem, "/"))
}

// survey reads the source, and reports whether a render could tell more.
func (f *file) survey() bool {
	text := strings.TrimPrefix(f.source.Text, "\ufeff")
	pipeline := cmp.Or(f.pipeline, "jinja|yaml")
	first, _, _ := strings.Cut(text, "\n")
	if names, ok := strings.CutPrefix(first, "#!"); ok && !strings.HasPrefix(names, "/") && f.role != template {
		pipeline = strings.TrimSpace(names)
	}
	lack := renderers.Options{Default: pipeline}.Check()
	if lack != nil {
		f.surveyed = append(f.surveyed, lackingf(place{Path: f.path, Line: 1}, Lack{Group: "Renderers", Name: "#!" + pipeline}, "%v", lack))
	}
	switch {
	case strings.HasPrefix(text, "\xff\xfe"), strings.HasPrefix(text, "\xfe\xff"): // UTF-16, which only a render decodes
	case strings.Contains(pipeline, "pongo2"): // which has no way to render without data
		_, err := pongo.Parse(f.source.Name, f.path, strings.ReplaceAll(text, "\r\n", "\n"))
		if bad, ok := errors.AsType[*pongo.Error](err); ok {
			f.surveyed = append(f.surveyed, findingf(place{Path: f.path, Line: bad.Line}, Syntax, "%v", bad.Err))
		}
		return false
	case strings.Contains(pipeline, "jinja"):
		return f.surveyJinja(text) && lack == nil
	}
	return lack == nil
}

func (f *file) surveyJinja(text string) bool {
	at := place{Path: f.path}
	survey, err := jinja.Inspect(f.path, text)
	f.surveyed = append(f.surveyed, findingsOf(err, f.path, Syntax)...)
	for _, call := range survey.Calls {
		at.Line = call.Line
		_, lack := f.functions.lookup(at, orchestrate.Module, call.Function)
		f.surveyed = append(f.surveyed, lack...)
	}
	for _, unknown := range survey.Unknown {
		if at.Line = unknown.Line; isSaltFilter(unknown.Name) {
			f.surveyed = append(f.surveyed, lackingf(at, Lack{Group: "Filters", Name: unknown.Name}, "natron lacks Salt's filter %s", unknown.Name))
		} else {
			f.surveyed = append(f.surveyed, findingf(at, Syntax, "%v", unknown.Err))
		}
	}
	return err == nil && len(survey.Unknown) == 0
}

// isSaltFilter reports whether Salt has a filter that natron does not.
func isSaltFilter(name string) bool {
	return slices.Contains(strings.Fields("dns_check file_hashsum get_uid http_query is_bin_file is_empty is_text_file list_files which"), name)
}

// recorder serves a file's neighbours, and notes their paths.
type recorder struct {
	*file
	loaded map[string]bool
	// self, if set, is the name under which the file itself is served.
	self string
}

func (r recorder) Load(ctx context.Context, env, name string) (renderers.Source, error) {
	if name == r.self {
		return r.source, nil
	}
	src, err := r.tree.Load(ctx, env, name)
	if err != nil {
		return src, err
	}
	if r.guessed {
		src.Name = r.nameOf(src)
	}
	if src.Path != r.path {
		r.loaded[src.Path] = true
	}
	return src, nil
}

func (r recorder) Glob(ctx context.Context, env, pattern string) ([]string, error) {
	if r.guessed { // the folders above may hold anything
		return nil, fmt.Errorf("without settings, %s is not looked for: %w", pattern, fs.ErrNotExist)
	}
	return r.tree.Glob(ctx, env, pattern)
}
