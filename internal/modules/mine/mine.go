// Package mine holds the functions with which minions leave results on the master
// for each other to read.
package mine

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type family struct {
	master *wire.Client
	logger *slog.Logger
}

// Functions returns the family.
func Functions(master *wire.Client, logger *slog.Logger) []orchestrate.Function {
	f := family{master, logger}
	about := func(name, help string, readOnly bool) orchestrate.About {
		return orchestrate.About{Kind: orchestrate.Module, Name: "mine." + name, Help: help, ReadOnly: readOnly, Idempotent: readOnly}
	}
	return []orchestrate.Function{
		orchestrate.Define(about("update", "Call the mine_functions, and put their results in the mine.", false), f.update),
		orchestrate.Define(about("send", "Call a function, and put its result in the mine.", false), f.send),
		orchestrate.Define(about("delete", "Remove one of this minion's entries from the mine.", false), f.delete),
		orchestrate.Define(about("flush", "Remove all of this minion's entries from the mine.", false), f.flush),
		orchestrate.Define(about("get", "Return the entries of the minions that a target means.", true), f.get),
		orchestrate.Define(about("valid", "Return those of the mine_functions that exist.", true), f.valid),
	}
}

func (f family) put(ctx context.Context, change wire.MineChange) (orchestrate.Result, error) {
	_, err := wire.PutMine.Call(ctx, f.master, change)
	return orchestrate.Return(value.Bool(true)), err
}

type updateArgs struct {
	Clear     bool        `arg:"clear" help:"first remove all of this minion's entries"`
	Functions value.Value `arg:"mine_functions" help:"a list of names or a map of definitions, in place of the configured ones"`
}

// update goes on past a function that fails, as Salt does. Its old entry stays.
func (f family) update(ctx context.Context, call *orchestrate.Call, a updateArgs) (orchestrate.Result, error) {
	definitions, err := definitionsOf(call, a.Functions)
	if err != nil || definitions.Len() == 0 {
		return orchestrate.Result{}, err
	}
	change := wire.MineChange{Clear: a.Clear}
	for name, definition := range definitions.All() {
		e, err := parse(name, definition)
		if err == nil {
			err = e.addTo(ctx, call, &change)
		}
		if err != nil && ctx.Err() == nil {
			f.logger.Warn("an entry of the mine is not updated", "name", name, "error", err)
		}
	}
	return f.put(ctx, change)
}

type sendArgs struct {
	Name   value.String `arg:"name,required" help:"the entry's name, and by default its function"`
	Args   value.List   `arg:"*" help:"arguments for the function"`
	Kwargs value.Map    `arg:"**" help:"mine_function, allow_tgt, allow_tgt_type, and arguments for the function"`
}

func (f family) send(ctx context.Context, call *orchestrate.Call, a sendArgs) (orchestrate.Result, error) {
	var change wire.MineChange
	e, err := newEntry(a.Name, a.Args, a.Kwargs)
	if err == nil {
		err = e.addTo(ctx, call, &change)
	}
	if err != nil {
		return orchestrate.Result{}, err
	}
	return f.put(ctx, change)
}

type deleteArgs struct {
	Name string `arg:"fun,required" help:"the entry's name"`
}

func (f family) delete(ctx context.Context, _ *orchestrate.Call, a deleteArgs) (orchestrate.Result, error) {
	return f.put(ctx, wire.MineChange{Delete: []string{a.Name}})
}

func (f family) flush(ctx context.Context, _ *orchestrate.Call, _ struct{}) (orchestrate.Result, error) {
	return f.put(ctx, wire.MineChange{Clear: true})
}

type getArgs struct {
	Target  value.Value `arg:"tgt,required" help:"the minions to read"`
	Names   value.Value `arg:"fun,required" help:"an entry's name, or several as a list or with commas"`
	Type    string      `arg:"tgt_type|expr_form" default:"glob" help:"the kind of target"`
	Exclude bool        `arg:"exclude_minion" help:"leave out this minion"`
}

// get returns entries by minion, and if several are asked for, first by name.
func (f family) get(ctx context.Context, call *orchestrate.Call, a getArgs) (orchestrate.Result, error) {
	names, several, err := callargs.MineNames(a.Names)
	if err != nil {
		return orchestrate.Result{}, fmt.Errorf(`argument "fun": %w`, err)
	}
	answer, err := wire.GetMine.Call(ctx, f.master, wire.MineQuery{Target: a.Target, TargetType: a.Type, Names: names})
	if err != nil {
		return orchestrate.Result{}, err
	}
	self, _ := coerce.Text(call.Opts.Get("id"))
	var byName value.MapBuilder
	for _, name := range names {
		entries, _ := value.Marked(answer.Data.Get(name), value.Outside).(value.Map)
		if a.Exclude {
			entries = entries.Without(self.Text())
		}
		if !several {
			return orchestrate.Return(entries), nil
		}
		if entries.Len() > 0 {
			byName.Put(value.MarkedStr(name, value.Outside), entries)
		}
	}
	return orchestrate.Return(byName.Map()), nil
}

func (f family) valid(_ context.Context, call *orchestrate.Call, _ struct{}) (orchestrate.Result, error) {
	definitions, err := definitionsOf(call, nil)
	if err != nil || definitions.Len() == 0 {
		return orchestrate.Result{}, err
	}
	var valid value.MapBuilder
	for name, definition := range definitions.All() {
		e, err := parse(name, definition)
		if _, exists := call.Host.Functions.Lookup(orchestrate.Module, e.fun); err != nil || !exists {
			continue
		}
		if e.fun != e.name.Text() {
			definition = value.NewMap(value.F(e.fun, e.arguments()))
		}
		valid.Put(name, definition)
	}
	return orchestrate.Return(valid.Map()), nil
}
