package pillar

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/highstate"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// maxRenders bounds the files of one compile. One that is included with
// defaults counts each time.
const maxRenders = 20_000

// reader reads the pillar files of one compile.
type reader struct {
	*job
	known  value.Map
	picked []listed

	own     map[[2]string]value.Map // by environment and name: a file's data without its includes
	open    []file                  // those whose includes are being read
	renders int
}

// file is an SLS file that was found.
type file struct {
	renderers.Source
	env, sls string
}

func (f file) key() [2]string { return [2]string{f.env, f.sls} }

// find returns the files that a name or a glob stands for: at least one.
func (r *reader) find(ctx context.Context, env, name string) ([]file, error) {
	names, err := highstate.Expand(ctx, r.files, env, strings.ReplaceAll(name, "/", "."))
	if err != nil {
		return nil, err
	}
	files := make([]file, len(names))
	for i, name := range names {
		if files[i], err = r.load(ctx, env, name); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (r *reader) load(ctx context.Context, env, name string) (file, error) {
	src, err := highstate.Find(ctx, r.files, env, name)
	return file{src, env, name}, err
}

// document renders a file that must hold a map.
func (r *reader) document(ctx context.Context, f file, defaults value.Map) (*renderers.Document, value.Map, error) {
	if r.renders++; r.renders > maxRenders {
		return nil, value.Map{}, fmt.Errorf("the pillar needs more than %d files to be rendered", maxRenders)
	}
	scope := r.call(f.env, r.known).Scope(traverse.Overlay(renderers.FileVars(f.Source, f.sls), defaults))
	scope.Files, scope.Decrypt = r.files, r.secrets.Decrypt
	ctx, done := r.watch(ctx, f.Path)
	doc, err := r.Host.Renderer.Data(ctx, f.Source, scope)
	if err = done(err); err != nil {
		if _, placed := errors.AsType[*renderers.Error](err); !placed {
			err = &renderers.Error{File: f.Path, Err: err}
		}
		return nil, value.Map{}, err
	}
	data, ok := doc.Value.(value.Map)
	if !ok && value.Truth(doc.Value) {
		return nil, data, faultAt(doc, nil, fmt.Errorf("a pillar file must hold a map, and this one holds %s", value.TypeName(doc.Value)))
	}
	return doc, data, nil
}

// render returns a file's data together with what it includes.
func (r *reader) render(ctx context.Context, f file, defaults value.Map) (value.Map, error) {
	doc, data, err := r.document(ctx, f, defaults)
	if err != nil {
		return value.Map{}, err
	}
	own := data.Without("include")
	r.own[f.key()] = own
	entries, isList := data.Get("include").(value.List)
	if !isList && data.Get("include") != nil {
		return value.Map{}, faultAt(doc, []value.Value{value.Str("include")}, errors.New("include must hold a list of SLS names"))
	}
	r.open = append(r.open, f)
	defer func() { r.open = r.open[:len(r.open)-1] }()
	var layers []value.Map
	for i, entry := range entries.All() {
		included, err := r.include(ctx, f, entry, defaults)
		if err != nil {
			return value.Map{}, faultAt(doc, []value.Value{value.Str("include"), value.Int(i)}, err)
		}
		layers = append(layers, included...)
	}
	at := len(layers)
	if r.Settings.IncludesOverride {
		at = 0
	}
	var merged value.Map
	for _, layer := range slices.Insert(layers, at, own) {
		merged = r.merge(merged, layer)
	}
	return merged, nil
}

// include returns the data of each file that one entry names. As in Salt, a
// file that was read before gives only its own data. Unlike in Salt, new
// defaults have it rendered again.
func (r *reader) include(ctx context.Context, from file, entry value.Value, defaults value.Map) ([]value.Map, error) {
	inc, err := parseInclusion(entry)
	if err != nil {
		return nil, err
	}
	if inc.defaults.Len() > 0 {
		defaults = inc.defaults
	}
	files, err := r.find(ctx, from.env, from.resolve(inc.name))
	if err != nil {
		return nil, err
	}
	var layers []value.Map
	for _, f := range files {
		data, seen := r.own[f.key()]
		circular := slices.ContainsFunc(r.open, func(open file) bool { return open.key() == f.key() })
		if !seen || inc.defaults.Len() > 0 && !circular {
			if data, err = r.render(ctx, f, defaults); err != nil {
				return nil, err
			}
		}
		if len(inc.key) > 0 && data.Len() > 0 {
			data = traverse.Nest(inc.key, data)
		}
		layers = append(layers, data)
	}
	return layers, nil
}

// resolve makes a name such as .sibling absolute. Each further dot goes up a directory.
func (f file) resolve(name string) string {
	rest := strings.TrimLeft(name, ".")
	if rest == name {
		return name
	}
	parts := strings.Split(f.Name, "/")
	return strings.Join(append(parts[:max(len(parts)-(len(name)-len(rest)), 0)], rest), ".")
}

// inclusion is an entry of include: a name, or {name: {defaults: ..., key: ...}}.
type inclusion struct {
	name     string
	defaults value.Map
	key      []string
}

func parseInclusion(entry value.Value) (inc inclusion, err error) {
	var options value.Value
	if keyed, ok := entry.(value.Map); ok && keyed.Len() == 1 {
		entry = traverse.Keys(keyed).At(0)
		options, _ = keyed.Lookup(entry)
	}
	name, err := coerce.Text(entry)
	if err == nil {
		inc.name, err = guard.Pattern(name, glob.Meta)
	}
	if err == nil && options != nil {
		err = inc.readOptions(options)
	}
	if err != nil {
		return inc, fmt.Errorf("include: %w", err)
	}
	return inc, nil
}

func (inc *inclusion) readOptions(v value.Value) error {
	options, ok := v.(value.Map)
	if !ok || options.Without("defaults", "key").Len() > 0 {
		return fmt.Errorf("%s takes only defaults and key", inc.name)
	}
	if inc.defaults, ok = options.Get("defaults").(value.Map); !ok && options.Get("defaults") != nil {
		return fmt.Errorf("the defaults of %s must be a map", inc.name)
	}
	if !value.Truth(options.Get("key")) {
		return nil
	}
	key, err := coerce.Text(options.Get("key"))
	if err == nil {
		inc.key, err = traverse.Split(key, "")
	}
	return err
}
