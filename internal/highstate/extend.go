package highstate

import (
	"slices"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/value"
)

func (h *High) readExtend(body value.Value, sls, env string, at place) {
	ids, ok := body.(value.Map)
	if !ok {
		h.fail(at, "extend must be a map of ids, not %s", value.TypeName(body))
	}
	for id, body := range ids.All() {
		if b := h.readBlock(id, body, sls, env, at.in(id)); b != nil {
			h.extends = append(h.extends, b)
		}
	}
}

// applyExtends lays each extension over the id that it names.
func (h *High) applyExtends() {
	var hints hinter
	for _, extension := range h.extends {
		if h.excludesFile(extension.sls) || len(extension.declarations) == 0 {
			continue
		}
		target := h.byID[extension.id.Text()]
		if target == nil {
			target = h.named(extension.declarations[0].family, extension.id)
		}
		if target == nil {
			h.fail(extension.at, "cannot extend %q: no included file declares it%s", extension.id, hints.hint(extension.id.String(), h.blocks))
			continue
		}
		for _, d := range extension.declarations {
			if base := target.declaration(d.family); base != nil {
				base.extend(d)
			} else {
				target.declarations = append(target.declarations, d)
			}
		}
	}
	h.extends = nil
}

// named returns the block in which the family has this name, if there is just one.
func (h *High) named(family string, name value.String) (found *block) {
	for _, b := range h.blocks {
		if d := b.declaration(family); d != nil && value.Equal(d.args.get("name"), name) {
			if found != nil {
				return nil
			}
			found = b
		}
	}
	return found
}

// extend replaces the function and the arguments, except that requisites add up.
// As in Salt, their _in forms and use are replaced.
func (d *declaration) extend(by *declaration) {
	if by.fun != "" {
		d.fun = by.fun
	}
	for _, arg := range by.args {
		key := arg.key.Text()
		if kind, reversed, ok := requisiteOf(key); ok && !reversed && kind != use {
			arg.value = requisiteItems(d.args.get(key)).Append(requisiteItems(arg.value).Items()...)
		}
		if i := d.args.find("names"); key == "name" && i >= 0 {
			d.args = slices.Delete(d.args, i, i+1)
		}
		d.args.set(arg)
	}
}

// exclusion drops one id, or the files that match a glob.
type exclusion struct {
	written value.Value
	id      string
	sls     *glob.Pattern
}

// Exclude drops more steps. Each item is an SLS name, {sls: name} or {id: id}.
func (h *High) Exclude(items value.List) { h.readExclude(items, place{}) }

func (h *High) readExclude(items value.List, at place) {
	for i, item := range items.All() {
		kind, target := "sls", item
		if m, ok := item.(value.Map); ok && m.Len() == 1 {
			for k, v := range m.All() {
				kind, target = directive(k), v
			}
		}
		name, err := coerce.Text(target)
		switch {
		case err != nil || kind != "id" && kind != "sls":
			h.fail(at.item(i), "cannot exclude %s; want `sls: name` or `id: name`", value.JSON(item))
		case kind == "id":
			h.excludes = append(h.excludes, exclusion{written: item, id: name.Text()})
		default:
			text, err := guard.Pattern(name, glob.Meta)
			if err != nil {
				h.fail(at.item(i), "exclude: %w", err)
				continue
			}
			h.excludes = append(h.excludes, exclusion{written: item, sls: new(glob.Compile(text))})
		}
	}
}

func (h *High) excludesFile(sls string) bool {
	return sls != "" && slices.ContainsFunc(h.excludes, func(e exclusion) bool { return e.sls != nil && e.sls.Match(sls) })
}

// excluded returns the blocks that are dropped.
func (h *High) excluded() map[*block]bool {
	dropped, files := map[*block]bool{}, map[string]bool{}
	for _, e := range h.excludes {
		if e.sls == nil {
			dropped[h.byID[e.id]] = true
		}
	}
	for _, b := range h.blocks {
		drop, known := files[b.sls]
		if !known {
			drop = h.excludesFile(b.sls)
			files[b.sls] = drop
		}
		if drop {
			dropped[b] = true
		}
	}
	return dropped
}
