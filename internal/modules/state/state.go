// Package state holds the modules that compile and run SLS files on this host:
// state.apply and its kin.
//
// State runs on one host take turns, unless they say `concurrent: True`. A run that
// another one starts, from a step or a template, is part of its parent's turn, and
// is a dry run if its parent is.
package state

import (
	"context"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// FetchPillar returns this host's pillar in a pillarenv other than its usual one.
type FetchPillar = func(ctx context.Context, call *orchestrate.Call, pillarenv string) (value.Map, error)

type family struct {
	fetch FetchPillar
	turn  chan struct{} // holds a token while a state run is under way
}

// Functions returns the state modules, which share one queue. If fetch is nil,
// a run cannot choose its pillarenv.
func Functions(fetch FetchPillar) []orchestrate.Function {
	f := &family{fetch: fetch, turn: make(chan struct{}, 1)}
	runs := func(name, help string) orchestrate.About {
		return orchestrate.About{
			Kind: orchestrate.Module, Name: "state." + name, Help: help,
			Unsupported: []string{"mock", "cache", "cache_name", "localconfig", "pillar_enc", "state_events", "sync_mods", "terse"},
		}
	}
	shows := func(name, help string) orchestrate.About {
		about := runs(name, help)
		about.ReadOnly = true
		return about
	}
	return []orchestrate.Function{
		orchestrate.Define(runs("apply", "Apply the given SLS files, or else the highstate."), f.apply),
		orchestrate.Define(runs("test", "Say what state.apply would change."), f.test),
		orchestrate.Define(runs("sls", "Apply SLS files."), f.sls),
		orchestrate.Define(runs("sls_id", "Apply one id of some SLS files, and its requisites."), f.slsID),
		orchestrate.Define(runs("highstate", "Apply the SLS files that the top file gives this host."), f.highstate),
		orchestrate.Define(runs("top", "Apply the highstate of another top file."), f.top),
		orchestrate.Define(runs("single", "Run one state function."), f.single),
		orchestrate.Define(runs("high", "Apply steps given as data."), f.high),
		orchestrate.Define(runs("low", "Run one step given as flat data."), f.low),
		orchestrate.Define(shows("show_sls", "Show what SLS files declare."), f.showSLS),
		orchestrate.Define(shows("show_low_sls", "Show the steps of SLS files, by their order."), f.showLowSLS),
		orchestrate.Define(shows("show_highstate", "Show what the highstate declares."), f.showHighstate),
		orchestrate.Define(shows("show_lowstate", "Show the steps of the highstate, by their order."), f.showLowstate),
		orchestrate.Define(shows("show_top", "Show the SLS names that the top file gives this host."), f.showTop),
		orchestrate.Define(shows("show_states", "List the SLS files of the highstate, included ones too."), f.showStates),
		orchestrate.Define(shows("sls_exists", "Say whether SLS files exist and render."), f.slsExists),
		orchestrate.Define(shows("id_exists", "Say whether SLS files declare all the ids."), f.idExists),
	}
}
