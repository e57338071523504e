package check

import (
	"slices"
	"strings"
	"sync"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/plugins"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// functions knows what natron has. It is safe for concurrent use.
type functions struct {
	registry *orchestrate.Registry
	plugins  []plugins.Outline
	bridge   config.SaltBridge
	closest  sync.Map // by kind and name
}

func newFunctions(registry *orchestrate.Registry) *functions { return &functions{registry: registry} }

func (fs *functions) isState(name string) bool {
	_, ok := fs.registry.Lookup(orchestrate.State, name)
	if !ok {
		_, _, ok = fs.plugin(place{}, orchestrate.State, name)
	}
	return ok
}

// lookup returns a function, or else the finding that natron lacks it.
func (fs *functions) lookup(at place, kind orchestrate.Kind, name string) (orchestrate.Function, []Finding) {
	f, ok := fs.registry.Lookup(kind, name)
	if ok {
		return f, fs.bridged(at, kind, name, "")
	}
	if f, doubts, ok := fs.plugin(at, kind, name); ok {
		return f, doubts
	}
	key := [2]string{string(kind), name}
	closest, ok := fs.closest.Load(key)
	if !ok {
		closest = nearestFunction(name, fs.registry.Names(kind))
		fs.closest.Store(key, closest)
	}
	if bridged := fs.bridged(at, kind, name, closest.(string)); bridged != nil {
		return f, bridged
	}
	lack := Lack{strings.ToUpper(key[0][:1]) + key[0][1:] + " functions", name, closest.(string)}
	return f, []Finding{lackingf(at, lack, "natron has no %s %q%s", kind, name, suggest.Hint(name, []string{lack.Closest}))}
}

// nearestFunction allows for a slip in the family or in the function. Measured over
// the whole name, cron.absent would be near to group.absent.
func nearestFunction(name string, names []string) string {
	family, fun, _ := strings.Cut(name, ".")
	return suggest.Nearest(name, slices.DeleteFunc(names, func(other string) bool {
		otherFamily, otherFun, _ := strings.Cut(other, ".")
		return fun != "" && (suggest.Nearest(family, []string{otherFamily}) == "" || suggest.Nearest(fun, []string{otherFun}) == "")
	}))
}

// sort tells from its content whether a file holds reactions, states or other data.
func (fs *functions) sort(entries value.Map) role {
	steps, others := 0, 0
	for _, body := range entries.Without("mine_functions", "include", "exclude", "extend").All() {
		switch fs.roleOf(body) {
		case reactions:
			return reactions
		case states:
			steps++
		default:
			others++
		}
	}
	// Data may look like a step here and there, and a step at fault like data.
	if others <= 3*steps {
		return states
	}
	return data
}

// roleOf tells what stands under one id.
func (fs *functions) roleOf(body value.Value) role {
	if first, _, _ := strings.Cut(textOf(body), " "); fs.isState(first) {
		return states
	}
	for key, args := range declarationsIn(body).All() {
		name, parts := textOf(key), strings.Split(textOf(key), ".")
		list, isList := args.(value.List)
		hasArguments := slices.ContainsFunc(list.Items(), isMap)
		namesFunction := func(item value.Value) bool { return fs.isState(name + "." + textOf(item)) }
		switch {
		case len(parts) == 3 && (parts[0] == "cmd" || suggest.Nearest(parts[0], []string{"local", "runner", "wheel", "caller"}) != ""):
			return reactions
		case fs.isState(name), slices.ContainsFunc(list.Items(), namesFunction),
			len(parts) == 2 && isList && (list.Len() == 0 || hasArguments):
			return states
		}
	}
	return data
}

// declarationsIn returns what stands under an id as a map, even if it was written as a list.
func declarationsIn(body value.Value) value.Map {
	if list, ok := body.(value.List); ok && list.Len() == 1 {
		body = list.At(0)
	}
	m, _ := body.(value.Map)
	return m
}
