package minion

import (
	"slices"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// need is what a job wants of the pillar. A call's context is frozen, so that has to
// be known before it starts.
type need uint8

const (
	noPillar need = iota
	knownPillar
	freshPillar
)

func needOf(functions *orchestrate.Registry, fun string, args value.List, kwargs value.Map) need {
	f, ok := functions.Lookup(orchestrate.Module, fun)
	if !ok {
		return noPillar
	}
	switch f.Name {
	case "pillar.items", "pillar.ls", "pillar.obfuscate":
		return freshPillar
	case "beacons.list", "schedule.list", "mine.update", "mine.valid", "slsutil.renderer",
		"match.pillar", "match.pillar_pcre", "match.compound", "match.filter_by", "match.search_by":
		return knownPillar
	case "mine.send":
		return needOfSend(functions, f, args, kwargs)
	}
	switch family, _, _ := strings.Cut(f.Name, "."); {
	case family == "state":
		return freshPillar
	case family == "pillar", family == "config",
		value.Truth(argument(f, "template", args, kwargs)), value.Truth(argument(f, "with_pillar", args, kwargs)):
		return knownPillar
	}
	return noPillar
}

// needOfSend is the need of the function that mine.send calls.
func needOfSend(functions *orchestrate.Registry, send orchestrate.Function, args value.List, kwargs value.Map) need {
	named := kwargs.Get("mine_function")
	if named == nil {
		named = argument(send, "name", args, kwargs)
	}
	fun, _ := coerce.Text(named)
	rest := value.NewList(args.Items()[min(1, args.Len()):]...)
	return needOf(functions, fun.Text(), rest, kwargs.Without("name", "mine_function"))
}

// argument returns what a call gives a parameter, or else its default as text, or nil.
func argument(f orchestrate.Function, name string, args value.List, kwargs value.Map) value.Value {
	params := f.Params()
	i := slices.IndexFunc(params, func(p orchestrate.Param) bool { return p.Name == name })
	switch {
	case i < 0:
		return nil
	case kwargs.Has(name):
		return kwargs.Get(name)
	case i < args.Len() && !slices.ContainsFunc(params[:i], func(p orchestrate.Param) bool { return p.Name == "*" }):
		return args.At(i)
	case params[i].Default != "":
		return value.Str(params[i].Default)
	}
	return nil
}
