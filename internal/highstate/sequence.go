package highstate

import (
	"fmt"
	"slices"
	"strings"
)

// A knot of steps has more circles, and longer ones, than anyone wants to read.
const (
	maxCircles     = 5
	maxCircleNames = 20
)

type visit uint8

const (
	unvisited visit = iota
	entered
	placed
)

// frame is a node whose requisites are being placed.
type frame struct {
	node *Node
	rest []*Node
}

// sequence returns the roots in their order, with each one's requisites pulled in
// ahead of it. It keeps its own stack, as a chain may be as long as the run.
func sequence(roots []*Node) ([]*Node, []error) {
	nodes := make([]*Node, 0, len(roots))
	var circles []error
	stack := []frame{{rest: roots}}
	for {
		top := &stack[len(stack)-1]
		if len(top.rest) == 0 {
			if top.node == nil {
				return nodes, circles
			}
			top.node.place(len(nodes))
			nodes = append(nodes, top.node)
			stack = stack[:len(stack)-1]
			continue
		}
		next := top.rest[0]
		top.rest = top.rest[1:]
		switch next.visit {
		case unvisited:
			stack = append(stack, next.enter())
		case entered:
			if shorter := cutAtProbe(stack, next); shorter != nil {
				stack = shorter
				continue
			}
			circles = append(circles, circle(stack, next))
			if top.forget(next); len(circles) == maxCircles {
				return nil, circles
			}
		}
	}
}

// cutAtProbe breaks the circle that next closes, if it leads through a probe. A
// probe is judged after its target's requisites, but only those that do not
// themselves wait for its answer. It returns the stack cut back to that probe, or nil.
func cutAtProbe(stack []frame, next *Node) []frame {
	needed := next
	for i := len(stack) - 1; ; i-- {
		f := &stack[i]
		if f.node.Role == Probe && needed.Role == Main {
			f.forget(needed)
			for _, above := range stack[i+1:] {
				above.node.visit = unvisited
			}
			return stack[:i+1]
		}
		if needed = f.node; needed == next {
			return nil
		}
	}
}

// forget drops every tie from the frame's node to other.
func (f *frame) forget(other *Node) {
	isOther := func(n *Node) bool { return n == other }
	f.rest = slices.DeleteFunc(f.rest, isOther)
	for kind, nodes := range f.node.needs {
		if f.node.needs[kind] = slices.DeleteFunc(nodes, isOther); len(f.node.needs[kind]) == 0 {
			delete(f.node.needs, kind)
		}
	}
}

func (n *Node) enter() frame {
	n.visit = entered
	if n.Fault != nil {
		// It fails where it stands, and pulls nothing forward.
		n.needs = nil
	}
	f := frame{node: n}
	for _, kind := range pullOrder() {
		f.rest = append(f.rest, n.needs[kind]...)
	}
	return f
}

func (n *Node) place(position int) {
	n.visit, n.position = placed, position
	for kind, others := range n.needs {
		link := Link{kind, make([]int, len(others))}
		for i, other := range others {
			link.Nodes[i] = other.position
		}
		slices.Sort(link.Nodes)
		link.Nodes = slices.Compact(link.Nodes)
		n.Links = append(n.Links, link)
	}
	slices.SortFunc(n.Links, func(a, b Link) int { return strings.Compare(a.Kind, b.Kind) })
}

// circle names the steps from start, which is on the stack, round to itself.
func circle(stack []frame, start *Node) error {
	members := stack[slices.IndexFunc(stack, func(f frame) bool { return f.node == start }):]
	var path strings.Builder
	for _, f := range members[:min(len(members), maxCircleNames)] {
		fmt.Fprintf(&path, "%q -> ", f.node.ID)
	}
	if more := len(members) - maxCircleNames; more > 0 {
		fmt.Fprintf(&path, "%d more -> ", more)
	}
	return start.at.errorf("steps wait for each other in a circle: %s%q", path.String(), start.ID)
}
