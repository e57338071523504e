package highstate

import (
	"slices"
	"strings"
	"unicode"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/value"
)

// firstAutoOrder is the order of the first declaration that does not give one.
const firstAutoOrder = 10000

// FromData reads declarations that are already data, in the form of [High.Value].
func FromData(data value.Map, env string, opts value.Map) (*High, error) {
	h := newHigh(opts)
	var own []*block
	for key, body := range data.All() {
		switch directive(key) {
		case "__extend__":
			for _, item := range h.list(body, place{}, "__extend__").All() {
				h.readExtend(item, "", env, place{})
			}
		case "__exclude__":
			h.readExclude(h.list(body, place{}, "__exclude__"), place{})
		default:
			own = append(own, h.declare(key, body, "", env, place{})...)
		}
	}
	h.number(own)
	return h, h.takeErrors()
}

func (h *High) list(v value.Value, at place, what string) value.List {
	list, ok := v.(value.List)
	if !ok {
		h.fail(at, "%s must be a list, not %s", what, value.TypeName(v))
	}
	return list
}

// declare adds an id, and returns its block unless it is unusable.
func (h *High) declare(key, body value.Value, sls, env string, at place) []*block {
	if strings.HasPrefix(directive(key), "__") {
		return nil
	}
	b := h.readBlock(key, body, sls, env, at)
	if b == nil {
		return nil
	}
	if first, taken := h.byID[b.id.Text()]; taken {
		h.fail(at, "id %q is already declared at %s; ids must be unique across files", b.id, first.at)
		return nil
	}
	h.byID[b.id.Text()] = b
	h.blocks = append(h.blocks, b)
	return []*block{b}
}

// number gives the next automatic order to each declaration that has none.
func (h *High) number(blocks []*block) {
	for _, b := range blocks {
		for _, d := range b.declarations {
			if h.autoOrder && d.args.find("order") < 0 {
				order := value.Int(firstAutoOrder + h.numbered)
				h.numbered++
				d.args = append(d.args, argument{key: value.Str("order"), value: order})
				d.written = d.written.Append(value.NewMap(value.F("order", order)))
			}
		}
	}
}

func (h *High) readBlock(key, body value.Value, sls, env string, at place) *block {
	id, ok := key.(value.String)
	if !ok {
		h.fail(at, "id %s is %s, not a string; put it in quotes", value.JSON(key), value.TypeName(key))
		return nil
	}
	if short, ok := body.(value.String); ok && strings.Contains(short.Text(), ".") {
		var m value.MapBuilder
		m.Put(short, value.List{})
		body = m.Map()
	}
	functions, ok := body.(value.Map)
	if !ok {
		h.fail(at, "step %q is %s; want a state function, such as cmd.run", id, value.TypeName(body))
		return nil
	}
	b := &block{id: id, sls: sls, env: env, at: at}
	for k, v := range functions.All() {
		text, _ := v.(value.String)
		switch name := directive(k); {
		case name == "__sls__":
			b.sls = text.Text()
		case name == "__env__":
			b.env = text.Text()
		case !strings.HasPrefix(name, "__"):
			h.readDeclaration(b, k, v, at.in(k))
		}
	}
	return b
}

// readDeclaration reads `cmd.run: [args]` or `cmd: [run, args]` into b.
func (h *High) readDeclaration(b *block, key, body value.Value, at place) {
	name, _ := key.(value.String)
	items, isList := body.(value.List)
	family, fun, dotted := strings.Cut(name.Text(), ".")
	switch {
	case family == "":
		h.fail(at, "step %q: %s is not a state function, such as cmd.run", b.id, value.JSON(key))
	case guard.IsOutside(name):
		h.fail(at, "step %q: %w", b.id, guard.Refuse(name, "would choose the function"))
	case body == nil:
		h.fail(at, "step %q: %s has no arguments, so leave out the colon after it", b.id, name)
	case !isList:
		h.fail(at, "step %q: the arguments of %s must be a list, with a dash before each, not %s", b.id, name, value.TypeName(body))
	case b.declaration(family) != nil:
		h.fail(at, "step %q uses the %s family twice; give each use an id of its own", b.id, family)
	default:
		d := &declaration{family: family, fun: fun, written: items, at: at}
		if dotted {
			d.written = items.Append(value.Str(fun))
		}
		h.readItems(b, d, items, at)
		b.declarations = append(b.declarations, d)
	}
}

func (h *High) readItems(b *block, d *declaration, items value.List, at place) {
	for i, item := range items.All() {
		switch item := item.(type) {
		case nil: // a dash that a template left with nothing after it
		case value.Map:
			for k, v := range item.All() {
				h.readArgument(b, d, k, v, at.in(value.Int(i), k))
			}
		case value.String:
			h.readFunction(b, d, item, at.item(i))
		default:
			h.fail(at.item(i), "step %q: an argument is %s; want name: value", b.id, value.TypeName(item))
		}
	}
}

func (h *High) readFunction(b *block, d *declaration, fun value.String, at place) {
	switch {
	case d.fun != "" || strings.ContainsFunc(fun.Text(), unicode.IsSpace):
		h.fail(at, "step %q: argument %q has no value; is a colon, or the space after it, missing?", b.id, fun)
	case guard.IsOutside(fun):
		h.fail(at, "step %q: %w", b.id, guard.Refuse(fun, "would choose the function"))
	default:
		d.fun = fun.Text()
	}
}

func (h *High) readArgument(b *block, d *declaration, k, v value.Value, at place) {
	key, ok := k.(value.String)
	name := key.Text()
	switch {
	case !ok:
		h.fail(at, "step %q: the name of argument %s is %s; put it in quotes", b.id, value.JSON(k), value.TypeName(k))
	case guard.IsOutside(key) && (IsGlobal(name) || slices.Contains([]string{"runas", "saltenv", "umask"}, name)):
		h.fail(at, "step %q: %w", b.id, guard.Refuse(key, "would name a global argument"))
	default:
		if err := checkShape(name, v); err != nil {
			h.fail(at, "step %q: %w", b.id, err)
			return
		}
		d.args.set(argument{key, v, at})
	}
}

// Value returns the declarations in the form of Salt's high data.
func (h *High) Value() value.Map {
	var data value.MapBuilder
	for _, b := range h.blocks {
		data.Put(b.id, b.value())
	}
	var extends, excludes []value.Value
	for _, b := range h.extends {
		var one value.MapBuilder
		one.Put(b.id, b.value())
		extends = append(extends, one.Map())
	}
	for _, e := range h.excludes {
		excludes = append(excludes, e.written)
	}
	if extends != nil {
		data.Set("__extend__", value.NewList(extends...))
	}
	if excludes != nil {
		data.Set("__exclude__", value.NewList(excludes...))
	}
	return data.Map()
}

func (b *block) value() value.Map {
	var m value.MapBuilder
	for _, d := range b.declarations {
		m.Set(d.family, d.written)
	}
	m.Set("__sls__", value.Str(b.sls))
	m.Set("__env__", value.Str(b.env))
	return m.Map()
}
