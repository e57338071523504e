package check

import (
	"context"
	"errors"
	"slices"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/reaction"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func (d *draft) readReactions(ctx context.Context, entries value.Map) {
	for id, body := range entries.All() {
		calls, ok := body.(value.Map)
		if !ok && !d.unknown(body) {
			d.readReaction(ctx, id, body, call{at: path{id}})
		}
		for key, args := range calls.All() {
			if vague(key) || d.unknown(args) {
				continue
			}
			c := d.newCall(path{id, key}, args)
			if list, ok := args.(value.List); ok {
				if _, _, err := callargs.Split(list); err != nil {
					d.notef(c.at, Argument, "reaction %q: %v", id, err)
					continue
				}
				args = knownItems(list, c.open)
			}
			d.readReaction(ctx, id, single(key, args), c)
		}
	}
}

// unknown reports whether the template's data may supply a list or a map in v's place.
func (d *draft) unknown(v value.Value) bool { return vague(v) || v == nil && d.hasGaps() }

// knownItems leaves out of a reaction's arguments those whose shape is unknown.
// If there may be others, the target may be among them.
func knownItems(items value.List, open bool) value.List {
	hasTarget := false
	known := slices.DeleteFunc(items.Items(), func(item value.Value) bool {
		m, _ := item.(value.Map)
		hasTarget = hasTarget || m.Has("tgt")
		return vague(item) || vague(m.Get("kwarg"))
	})
	if open && !hasTarget {
		known = append(known, value.NewMap(value.F("tgt", value.Str("*"))))
	}
	return value.NewList(known...)
}

// readReaction checks one call, of which written has the places.
func (d *draft) readReaction(ctx context.Context, id, body value.Value, written call) {
	doc := *d.doc
	doc.Value = single(id, body)
	found, err := reaction.Read(d.path, &doc)
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		d.notef(written.at, Syntax, "reaction %q: %v", id, errors.Unwrap(joined.Unwrap()[0]))
	}
	for _, r := range found {
		c := written.forward(orchestrate.Module, r.Fun, r.Args, r.Kwargs)
		switch r.Client {
		case reaction.Runner, reaction.Wheel:
			c.kind = orchestrate.Kind(r.Client)
			if written.open && !written.kwargs.Has("tgt") {
				c.kwargs = c.kwargs.Without("tgt")
			}
		case reaction.Local:
			d.checkTarget(written, r.Job)
			d.checkSpelling(written, string(r.Client)+"."+r.Fun, r.Job, jobKeys())
		}
		d.checkCall(ctx, c)
	}
}

// jobKeys lists what a local reaction may say beside its function's arguments.
func jobKeys() []string {
	return []string{"tgt", "tgt_type", "expr_form", "arg", "args", "kwarg", "batch", "batch_wait", "timeout", "subset", "delimiter", "failhard", "ret"}
}
