package highstate

import (
	"cmp"
	"iter"
	"slices"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/value"
)

// Chunk is one call of a state function, as Salt's low data has it.
type Chunk struct {
	ID, Name    value.String
	Family, Fun string
	SLS, Env    string
	// Warnings tell of slips that Salt passes over in silence.
	Warnings []string
	// Required lists the chunks that this one requires or watches, even where those
	// requisites are disabled. [Low.Link] sets it.
	Required []*Chunk
	// Computed reports that some argument holds $[[ ]]. [Low.Link] sets it.
	Computed bool

	args     arguments
	at       place
	nameRank int     // its position in `names`, from 1
	order    float64 // Salt's number for it
	rank     int     // its position once sorted by that
	excluded bool
}

// Args iterates over the arguments, global ones included, except for name.
func (c *Chunk) Args() iter.Seq2[value.String, value.Value] {
	return func(yield func(value.String, value.Value) bool) {
		for _, arg := range c.args {
			if key := arg.key.Text(); key != "name" && key != "names" && !yield(arg.key, arg.value) {
				return
			}
		}
	}
}

// Errorf returns an error that names the step, at the line of one of its
// arguments, or at its own if it has no such argument.
func (c *Chunk) Errorf(key, format string, args ...any) error {
	at := c.at
	if i := c.args.find(key); i >= 0 {
		at = c.args[i].at
	}
	return at.errorf("step %q"+format, append([]any{c.ID}, args...)...)
}

// Warnf adds a warning, worded as by [Chunk.Errorf].
func (c *Chunk) Warnf(key, format string, args ...any) {
	c.Warnings = append(c.Warnings, c.Errorf(key, format, args...).Error())
}

// Low is the chunks of a [High].
type Low struct {
	settings
	declared []*Chunk // as the files have them, the excluded ones too
	sorted   []*Chunk // by order
	blocks   []*block
	index    *index
	hints    hinter
}

// Chunks applies extend, names, use, exclude and order. It uses h up.
func (h *High) Chunks() (*Low, error) {
	h.applyExtends()
	low, excluded := &Low{settings: h.settings, blocks: h.blocks}, h.excluded()
	for _, b := range h.blocks {
		for _, d := range b.declarations {
			for _, c := range h.expand(b, d) {
				c.excluded = excluded[b]
				low.declared = append(low.declared, c)
			}
		}
	}
	if err := h.takeErrors(); err != nil {
		return nil, err
	}
	low.sort()
	low.index = newIndex(low.declared)
	low.applyUse()
	return low, nil
}

// expand returns a chunk for each of a declaration's names.
func (h *High) expand(b *block, d *declaration) []*Chunk {
	base := Chunk{ID: b.id, Name: b.id, Family: d.family, Fun: d.fun, SLS: b.sls, Env: b.env, args: d.args, at: d.at}
	if d.fun == "" {
		h.fail(d.at, "step %q names the family %s, but no function in it", b.id, d.family)
	}
	switch name := d.args.get("name").(type) {
	case nil:
	case value.String:
		base.Name = name
	default:
		base.Warnf("name", ": its name is %s, not a string, so its id is used; put the name in quotes", value.TypeName(name))
	}
	names, _ := d.args.get("names").(value.List)
	if names.Len() == 0 {
		return []*Chunk{&base}
	}
	var chunks []*Chunk
	seen := map[string]bool{}
	for i, entry := range names.All() {
		c := base
		c.Warnings, c.nameRank = nil, i+1
		h.readName(b, &c, entry, d.args[d.args.find("names")].at.item(i))
		if !seen[c.Name.Text()] {
			seen[c.Name.Text()] = true
			chunks = append(chunks, &c)
		}
	}
	return chunks
}

// readName reads an item of names, which may bring arguments of its own.
func (h *High) readName(b *block, c *Chunk, entry value.Value, at place) {
	if m, ok := entry.(value.Map); ok && m.Len() == 1 {
		own := declaration{fun: c.Fun, args: slices.Clone(c.args)}
		for name, items := range m.All() {
			entry = name
			h.readItems(b, &own, h.list(items, at, "what follows a name in names"), at.in(name))
		}
		c.args = own.args
	}
	var err error
	if c.Name, err = coerce.Text(entry); err != nil {
		h.fail(at, "step %q: names: %w", b.id, err)
	}
}

// sort ranks the chunks by their order. Ties go by family, name and function.
func (l *Low) sort() {
	const lastOffset = 1_000_000
	unordered := 1.0 // comes after every number that was given
	for _, c := range l.declared {
		if n, ok := c.args.get("order").(value.Int); ok && float64(n) >= unordered {
			unordered = float64(n) + 100
		}
	}
	for _, c := range l.declared {
		order := c.args.get("order")
		word, isText := order.(value.String)
		n, err := coerce.Float(order)
		switch {
		case word.Text() == "first":
			c.order = 0
		case word.Text() == "last":
			c.order = unordered + lastOffset
		case isText || err != nil:
			c.order = unordered
		case n < 0:
			c.order = unordered + lastOffset + n
		default:
			c.order = n
		}
	}
	l.sorted = slices.Clone(l.declared)
	slices.SortStableFunc(l.sorted, func(a, b *Chunk) int {
		if by := cmp.Or(cmp.Compare(a.order, b.order), a.nameRank-b.nameRank); by != 0 {
			return by
		}
		return cmp.Compare(a.Family+a.Name.Text()+a.Fun, b.Family+b.Name.Text()+b.Fun)
	})
	l.sorted = slices.DeleteFunc(l.sorted, func(c *Chunk) bool { return c.excluded })
	for i, c := range l.sorted {
		c.rank = i
	}
}

// applyUse copies arguments from step to step. What a step sets itself wins, and
// what it has only by use is not handed on.
func (l *Low) applyUse() {
	borrowed := map[*Chunk]arguments{}
	lend := func(from, to *Chunk) {
		args := borrowed[to]
		for _, arg := range from.args {
			if key := arg.key.Text(); inherited(key) && to.args.find(key) < 0 {
				args.set(arg)
			}
		}
		borrowed[to] = args
	}
	for _, c := range l.declared {
		for _, arg := range c.args {
			kind, reversed, _ := requisiteOf(arg.key.Text())
			if kind != use || l.disables(arg.key.Text()) {
				continue
			}
			for _, other := range l.named(c, arg) {
				if reversed {
					lend(c, other)
				} else {
					lend(other, c)
				}
			}
		}
	}
	for c, args := range borrowed {
		c.args = slices.Concat(c.args, args)
	}
}

// named returns the chunks that a requisite names, and warns of references to nothing.
func (l *Low) named(c *Chunk, arg argument) (chunks []*Chunk) {
	for _, ref := range arg.references() {
		found := l.index.find(ref)
		if len(found) == 0 {
			c.Warnings = append(c.Warnings, l.unknown(c, arg, ref).Error())
		}
		chunks = append(chunks, found...)
	}
	return chunks
}

// Value returns the chunks in the form of Salt's low data, by order.
func (l *Low) Value() value.List {
	items := make([]value.Value, len(l.sorted))
	for i, c := range l.sorted {
		m := value.NewMap(
			value.F("state", value.Str(c.Family)), value.F("name", c.Name),
			value.F("__sls__", value.Str(c.SLS)), value.F("__env__", value.Str(c.Env)), value.F("__id__", c.ID),
		).Builder()
		for k, v := range c.Args() {
			m.Put(k, v)
		}
		if order := c.order + float64(c.nameRank)/10000; order == float64(int64(order)) {
			m.Set("order", value.Int(order))
		} else {
			m.Set("order", value.Float(order))
		}
		m.Set("fun", value.Str(c.Fun))
		items[i] = m.Map()
	}
	return value.NewList(items...)
}

// Files lists the SLS names that have steps, by the order of their first one.
func (l *Low) Files() []string {
	var names []string
	seen := map[string]bool{}
	for _, c := range l.sorted {
		if !seen[c.SLS] {
			seen[c.SLS] = true
			names = append(names, c.SLS)
		}
	}
	return names
}
