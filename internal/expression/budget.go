package expression

import (
	"fmt"
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/natron/natron/internal/valuesize"
	"github.com/natron/natron/value"
)

// expr bounds memory but not time, and only its predicates loop. So each pass of a
// predicate is charged for the size of the data that it can reach.
const (
	maxWork    = 20_000_000
	passWork   = 8
	chargeName = "$charge"
)

var errWork = fmt.Errorf("the expression loops over too much data: the limit is %d steps", maxWork)

// meter has each predicate's value pass through the charge function.
type meter struct {
	// reach lists, for each predicate, the names that it uses.
	reach [][]string
}

func (m *meter) Visit(node *ast.Node) {
	predicate, ok := (*node).(*ast.PredicateNode)
	if !ok {
		return
	}
	var names []string
	ast.Find(predicate.Node, func(n ast.Node) bool {
		if name, ok := n.(*ast.IdentifierNode); ok && name.Value != chargeName {
			names = append(names, name.Value)
		}
		return false
	})
	predicate.Node = &ast.CallNode{
		Callee:    &ast.IdentifierNode{Value: chargeName},
		Arguments: []ast.Node{&ast.IntegerNode{Value: len(m.reach)}, predicate.Node},
	}
	m.reach = append(m.reach, names)
}

// charger returns the charge function for one evaluation, in which the paths have these values.
func (m *meter) charger(values []value.Value) func(int, any) (any, error) {
	costs := make([]int, len(m.reach))
	for p, names := range m.reach {
		// A name from let may stand for anything that the expression reads.
		readsAll := slices.ContainsFunc(names, func(name string) bool { return name[0] != '$' })
		costs[p] = passWork
		for i, v := range values {
			if readsAll || slices.Contains(names, variable(i)) {
				costs[p] += valuesize.Of(v) / 32
			}
		}
	}
	work := 0
	return func(predicate int, result any) (any, error) {
		if work += costs[predicate]; work > maxWork {
			return nil, errWork
		}
		return result, nil
	}
}
