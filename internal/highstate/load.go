package highstate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// Loader reads SLS files.
type Loader struct {
	Renderer *renderers.Renderer
	// Opts may set state_auto_order and disabled_requisites.
	Opts value.Map
	// Scope returns what the templates of a saltenv see. Its Files serve the SLS
	// files too, and to serve globs they must have the method
	// Glob(ctx, env, pattern string) ([]string, error).
	Scope func(env string, extra value.Map) renderers.Scope
}

// Selection names SLS files of one saltenv, by dotted name or glob.
type Selection struct {
	Env  string
	Mods []string
}

// Load renders the selected files and all that they include, each once.
func (l Loader) Load(ctx context.Context, selections ...Selection) (*High, error) {
	w := walk{Loader: l, High: newHigh(l.Opts), seen: map[[2]string]bool{}}
	for _, selection := range selections {
		for _, mod := range selection.Mods {
			w.loadAll(ctx, selection.Env, mod, place{})
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return w.High, w.takeErrors()
}

// Find returns the file for a dotted name: a.b is a/b.sls, or else a/b/init.sls.
// The error for a name that has neither wraps [fs.ErrNotExist].
func Find(ctx context.Context, files renderers.Files, env, sls string) (renderers.Source, error) {
	stem := strings.ReplaceAll(sls, ".", "/")
	if slices.Contains(strings.Split(stem, "/"), "") {
		return renderers.Source{}, fmt.Errorf("%q is not an SLS name, such as web.nginx", sls)
	}
	if files == nil {
		return renderers.Source{}, fmt.Errorf("there are no files to find SLS %q in", sls)
	}
	for _, name := range []string{stem + ".sls", stem + "/init.sls"} {
		if src, err := files.Load(ctx, env, name); !errors.Is(err, fs.ErrNotExist) {
			return src, err
		}
	}
	cause := fmt.Sprintf("no SLS %q in saltenv %q: looked for %s.sls and %[3]s/init.sls", sls, env, stem)
	if path, ok := strings.CutSuffix(sls, ".sls"); ok {
		cause += fmt.Sprintf("; the name of that file is %q", strings.ReplaceAll(strings.TrimSuffix(path, "/init"), "/", "."))
	}
	return renderers.Source{}, missingError(cause)
}

type missingError string

func (e missingError) Error() string { return string(e) }
func (missingError) Unwrap() error   { return fs.ErrNotExist }

// Expand returns the dotted names that a name or glob stands for, sorted.
func Expand(ctx context.Context, files renderers.Files, env, pattern string) ([]string, error) {
	globber, ok := files.(interface {
		Glob(ctx context.Context, env, pattern string) ([]string, error)
	})
	if !ok || !glob.HasMeta(pattern) {
		return []string{pattern}, nil
	}
	matcher := glob.Compile(pattern)
	prefix, _ := matcher.Prefix()
	paths, err := globber.Glob(ctx, env, strings.ReplaceAll(prefix, ".", "/")+"*.sls")
	if err != nil {
		return nil, err
	}
	var names []string
	for _, path := range paths {
		stem := strings.TrimSuffix(strings.TrimSuffix(path, ".sls"), "/init")
		// A file with a dot in its path has no dotted name.
		if name := strings.ReplaceAll(stem, "/", "."); matcher.Match(name) && !strings.Contains(stem, ".") {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil, missingError(fmt.Sprintf("no SLS in saltenv %q matches %q", env, pattern))
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Render renders one file as data, with the variables that tell it its own name.
func (l Loader) Render(ctx context.Context, env, sls string, src renderers.Source) (*renderers.Document, error) {
	return l.Renderer.Data(ctx, src, l.Scope(env, renderers.FileVars(src, sls)))
}

// walk is one call of Load.
type walk struct {
	Loader
	*High
	seen map[[2]string]bool // by saltenv and file
}

func (w *walk) loadAll(ctx context.Context, env, pattern string, from place) {
	files := w.Scope(env, value.Map{}).Files
	names, err := Expand(ctx, files, env, pattern)
	if err != nil {
		w.fail(from, "%w", err)
	}
	for _, sls := range names {
		if ctx.Err() != nil {
			return
		}
		src, err := Find(ctx, files, env, sls)
		if err != nil {
			w.fail(from, "%w", err)
		} else if key := [2]string{env, src.Name}; !w.seen[key] {
			w.seen[key] = true
			w.load(ctx, env, sls, src)
		}
	}
}

func (w *walk) load(ctx context.Context, env, sls string, src renderers.Source) {
	doc, err := w.Render(ctx, env, sls, src)
	if err != nil {
		w.errs = append(w.errs, err)
		return
	}
	w.Files = append(w.Files, File{src.Name, sls, doc.Text})
	at := place{doc: doc}
	data, isMap := doc.Value.(value.Map)
	if !isMap && value.Truth(doc.Value) {
		w.fail(at, "the file renders to %s, not to a map of ids", value.TypeName(doc.Value))
	}
	var own []*block
	var includes value.List
	for key, body := range data.All() {
		switch directive(key) {
		case "include":
			includes = w.list(body, at.in(key), "include")
		case "extend":
			w.readExtend(body, sls, env, at.in(key))
		case "exclude":
			w.readExclude(w.list(body, at.in(key), "exclude"), at.in(key))
		default:
			own = append(own, w.declare(key, body, sls, env, at.in(key))...)
		}
	}
	for i, item := range includes.All() {
		from := at.in(value.Str("include"), value.Int(i))
		if env, name, err := resolveInclude(item, env, src.Name); err != nil {
			w.fail(from, "include: %w", err)
		} else {
			w.loadAll(ctx, env, name, from)
		}
	}
	// What a file includes runs before the file's own steps.
	w.number(own)
}

// directive returns the text of a top-level key. Outside text is always just an id.
func directive(key value.Value) string {
	if s, ok := key.(value.String); ok && !guard.IsOutside(s) {
		return s.Text()
	}
	return ""
}

// resolveInclude reads an item of the include list of the file called from.
func resolveInclude(item value.Value, env, from string) (string, string, error) {
	if m, ok := item.(value.Map); ok && m.Len() == 1 {
		for k, v := range m.All() {
			name, err := coerce.Text(k)
			if err != nil {
				return "", "", err
			}
			env, item = name.Text(), v
		}
	}
	written, err := coerce.Text(item)
	if err != nil {
		return "", "", err
	}
	name, err := guard.Pattern(written, glob.Meta)
	if err != nil {
		return "", "", err
	}
	rest := strings.TrimLeft(name, ".")
	levels := len(name) - len(rest)
	if levels == 0 {
		return env, name, nil
	}
	if guard.IsOutside(written.Slice(0, levels)) {
		return "", "", guard.Refuse(written, "would make the name relative")
	}
	parts := strings.Split(from, "/")
	if levels > len(parts) {
		return "", "", fmt.Errorf("%q reaches above the top of the tree", written)
	}
	return env, strings.TrimSuffix(strings.Join(append(parts[:len(parts)-levels], rest), "."), "."), nil
}
