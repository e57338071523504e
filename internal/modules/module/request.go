package module

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// legacyKey holds the return in the changes of a step in the older syntax.
const legacyKey = "ret"

// request is one call that a step makes.
type request struct {
	key, fun string // key is its place in the changes
	params   []orchestrate.Param
	args     value.List
	kwargs   value.Map
}

// readRequests reads either syntax. In the newer one, each key with a dot is a function.
func readRequests(functions *orchestrate.Registry, args runArgs) ([]request, error) {
	var called []value.String
	var others value.MapBuilder
	for k, v := range args.Keys.Without("saltenv").All() {
		if key, _ := k.(value.String); strings.Contains(key.Text(), ".") {
			called = append(called, key)
		} else {
			others.Put(k, v)
		}
	}
	shared := others.Map()
	if called == nil {
		r, err := newRequest(functions, args.Name)
		if err == nil {
			err = r.readLegacy(shared)
		}
		return []request{r}, err
	}
	requests := make([]request, len(called))
	for i, key := range called {
		r, err := newRequest(functions, key)
		if err != nil {
			return nil, err
		}
		bare, named, err := callargs.Split(callargs.List(args.Keys.Get(key.Text())))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		r.args, r.kwargs = bare, traverse.Overlay(r.kwargs, traverse.Overlay(shared, named))
		requests[i] = r
	}
	return requests, nil
}

// newRequest finds a function. Its name may end in ":anything", so that one
// step can call it twice.
func newRequest(functions *orchestrate.Registry, written value.String) (request, error) {
	key, err := guard.Function(written)
	if err != nil {
		return request{}, err
	}
	name, _, _ := strings.Cut(key, ":")
	f, ok := functions.Lookup(orchestrate.Module, name)
	if !ok {
		return request{}, fmt.Errorf("natron has no module %q%s", name, suggest.Hint(name, functions.Names(orchestrate.Module)))
	}
	r := request{key: key, fun: name, params: f.Params()}
	// Called from here, Salt's cmd functions use no shell unless they are asked to.
	if r.index("python_shell") >= 0 && name != "cmd.shell" {
		r.kwargs = value.NewMap(value.F("python_shell", value.Bool(false)))
	}
	return r, nil
}

func (r *request) index(param string) int {
	return slices.IndexFunc(r.params, func(p orchestrate.Param) bool { return p.Name == param })
}

// readLegacy takes the step's keys as arguments. Further named ones may be
// under kwargs, and further positional ones under args.
func (r *request) readLegacy(keys value.Map) error {
	r.key = legacyKey
	for _, name := range []string{"name", "names", "fun", "state", "saltenv"} {
		if escaped := "m_" + name; keys.Has(escaped) {
			keys = keys.With(name, keys.Get(escaped)).Without(escaped)
		}
	}
	if keys.Has("kwargs") && r.index("kwargs") < 0 {
		more, err := coerce.As[value.Map](keys.Get("kwargs"))
		if err != nil {
			return fmt.Errorf("kwargs: %w", err)
		}
		keys = traverse.Overlay(more, keys.Without("kwargs"))
	}
	if rest := r.index("*"); rest >= 0 && keys.Has("args") && r.index("args") < 0 {
		for _, p := range r.params[:rest] {
			r.args, keys = r.args.Append(keys.Get(p.Name)), keys.Without(p.Name)
		}
		r.args, keys = r.args.Append(callargs.List(keys.Get("args")).Items()...), keys.Without("args")
	}
	r.kwargs = traverse.Overlay(r.kwargs, keys)
	return nil
}
