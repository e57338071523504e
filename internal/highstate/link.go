package highstate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
)

// maxLinks bounds the ties between steps, which `sls:` and wildcards multiply.
const maxLinks = 2_000_000

// Role says why a node is in the graph.
type Role uint8

// A chunk is always a Main node, and may be one of each other role too.
const (
	Main     Role = iota
	Probe         // the dry run of a prereq's target
	Listener      // the call of mod_watch at the end
)

// Node is one step of the finished graph.
type Node struct {
	*Chunk
	Role Role
	// Links lead to earlier nodes, by index.
	Links []Link
	// Fault, if set, is why the step cannot run.
	Fault error

	needs    map[string][]*Node // by kind of requisite
	position int
	visit    visit
}

// Link is all of a node's requisites of one kind.
type Link struct {
	Kind  string
	Nodes []int
}

func (n *Node) need(kind string, others ...*Node) {
	if n.needs == nil {
		n.needs = map[string][]*Node{}
	}
	n.needs[kind] = append(n.needs[kind], others...)
}

// linker is one call of Link.
type linker struct {
	*Low
	mains     []*Node // by rank
	probes    map[*Node]*Node
	listeners map[*Chunk]*Node
	links     int
	errs      []error
}

// Link resolves requisites and returns the steps in the order in which they run.
// If id is given, it keeps only the steps with that id and those they need.
func (l *Low) Link(id string) ([]*Node, error) {
	k := &linker{Low: l, mains: make([]*Node, len(l.sorted)), probes: map[*Node]*Node{}, listeners: map[*Chunk]*Node{}}
	for i, c := range l.sorted {
		k.mains[i] = &Node{Chunk: c}
	}
	// A step's own requisites are pulled forward before those that others gave it.
	for _, late := range []bool{false, true} {
		for _, c := range l.declared {
			if k.resolve(c, late); k.links > maxLinks {
				return nil, c.Errorf("", " takes the run past the limit of %d ties between steps", maxLinks)
			}
		}
	}
	k.addProbes()
	roots := slices.Concat(k.mains, k.listenersInOrder())
	if id != "" {
		roots = slices.DeleteFunc(roots, func(n *Node) bool { return n.Role != Main || n.ID.Text() != id })
		if len(roots) == 0 {
			return nil, fmt.Errorf("no step has the id %q%s", id, l.hints.hint(id, l.blocks))
		}
	}
	nodes, circles := sequence(roots)
	return nodes, errors.Join(append(k.errs, circles...)...)
}

// resolve ties a chunk to what its plain requisites name or, if late, its reversed
// ones. The two forms of prereq count as plain, as both add to their target.
func (k *linker) resolve(c *Chunk, late bool) {
	if c.excluded {
		return
	}
	if !late {
		k.readExpressions(c)
	}
	for _, arg := range c.args {
		kind, reversed, ok := requisiteOf(arg.key.Text())
		if !ok || kind == use || late != (reversed && kind != Prereq) {
			continue
		}
		for _, ref := range arg.references() {
			k.follow(c, arg, ref)
		}
	}
}

// follow ties a chunk to the steps that one reference names.
func (k *linker) follow(c *Chunk, arg argument, ref reference) {
	kind, reversed, _ := requisiteOf(arg.key.Text())
	enabled := !k.disables(arg.key.Text())
	others := k.index.find(ref)
	named := len(others) > 0
	others = slices.DeleteFunc(others, func(other *Chunk) bool { return other.excluded })
	if enabled && len(others) == 0 && (!reversed || !named) {
		k.missing(c, arg, ref)
	}
	k.links += len(others)
	for _, other := range others {
		from, to := c, other
		if reversed {
			from, to = other, c
		}
		if kind == Require || kind == RequireAny || kind == Watch || kind == WatchAny {
			from.Required = append(from.Required, to)
		}
		if enabled {
			k.tie(from, kind, to)
		}
	}
}

func (k *linker) tie(c *Chunk, kind string, to *Chunk) {
	from, target := k.mains[c.rank], k.mains[to.rank]
	switch kind {
	case Listen:
		k.listener(c).need(Listen, target)
	case Prereq:
		if k.probes[target] == nil {
			k.probes[target] = &Node{Chunk: to, Role: Probe}
		}
		from.need(Prereq, k.probes[target])
		target.need(Prerequired, from)
	default:
		from.need(kind, target)
	}
}

// missing deals with a reference to nothing, no more harshly than Salt does.
func (k *linker) missing(c *Chunk, arg argument, ref reference) {
	err := k.unknown(c, arg, ref)
	kind, reversed, _ := requisiteOf(arg.key.Text())
	switch {
	case (reversed || kind == Listen) && ref.family == byID, reversed && ref.family == bySLS:
		c.Warnings = append(c.Warnings, err.Error())
	case kind == Listen:
		k.listener(c).Fault = errors.Join(k.listener(c).Fault, err)
	case reversed:
		if c.nameRank <= 1 {
			k.errs = append(k.errs, err)
		}
	default:
		k.mains[c.rank].Fault = errors.Join(k.mains[c.rank].Fault, err)
	}
}

// unknown words the error for a reference that matches no step.
func (l *Low) unknown(c *Chunk, arg argument, ref reference) error {
	verb := "has " + arg.key.Text() + " on"
	if arg.key.Text() == Require {
		verb = "requires"
	}
	what := fmt.Sprintf("unknown step %q", ref.target)
	others := l.index.find(reference{byID, ref.target})
	_, refusal := guard.Pattern(ref.target, glob.Meta)
	switch {
	case refusal != nil:
		what += ": " + refusal.Error()
	case ref.family == bySLS:
		what = fmt.Sprintf("the SLS %q, which has no steps in this run; is it included?", ref.target)
	case len(others) == 0:
		what += l.hints.hint(ref.target.String(), l.blocks)
	case others[0].excluded:
		what = fmt.Sprintf("step %q, which is excluded", ref.target)
	default:
		what = fmt.Sprintf("%q in the %s family, but that step is in the %s family", ref.target, ref.family, others[0].Family)
	}
	return arg.at.errorf("step %q %s %s", c.ID, verb, what)
}

// addProbes gives each probe the requisites of its target.
func (k *linker) addProbes() {
	for target, probe := range k.probes {
		probe.Fault = target.Fault
		for kind, nodes := range target.needs {
			if kind != Prerequired {
				probe.need(kind, nodes...)
			}
		}
	}
}

func (k *linker) listener(c *Chunk) *Node {
	if k.listeners[c] == nil {
		k.listeners[c] = &Node{Chunk: c, Role: Listener}
	}
	return k.listeners[c]
}

// listenersInOrder sorts listeners by the first step that makes each one: itself
// with listen, or another with listen_in.
func (k *linker) listenersInOrder() []*Node {
	var nodes []*Node
	take := func(c *Chunk) {
		if n := k.listeners[c]; n != nil {
			nodes = append(nodes, n)
			delete(k.listeners, c)
		}
	}
	for _, c := range k.sorted {
		if n := k.listeners[c]; n != nil && (n.Fault != nil || c.args.find(Listen) >= 0) {
			take(c)
		}
		if i := c.args.find("listen_in"); i >= 0 {
			for _, ref := range c.args[i].references() {
				for _, other := range k.index.find(ref) {
					take(other)
				}
			}
		}
	}
	return nodes
}
