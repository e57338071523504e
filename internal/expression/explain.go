package expression

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

const shownBytes = 120

// Explain gives the expression with the value of each path that it reads, and
// points out the fields that do not exist. Secrets are masked.
func (e *Expr) Explain(vars value.Map) string { return e.source + e.Facts(vars) }

// Facts gives what [Expr.Explain] adds to the expression, to end a message with.
func (e *Expr) Facts(vars value.Map) string {
	var facts []string
	for _, path := range e.paths {
		if fact := path.explain(vars); !slices.Contains(facts, fact) {
			facts = append(facts, fact)
		}
	}
	if len(facts) == 0 {
		return ""
	}
	return ", where " + strings.Join(facts, " and ")
}

func (p Path) explain(vars value.Map) string {
	if v, found := p.Lookup(vars); found {
		shown := string(value.JSON(v))
		if len(shown) > shownBytes {
			shown = strings.ToValidUTF8(shown[:shownBytes], "") + "..."
		}
		return fmt.Sprintf("%s is %s", p, shown)
	}
	n := len(p) - 1
	parent, found := p[:n].Lookup(vars)
	for ; !found; parent, found = p[:n].Lookup(vars) {
		n--
	}
	var siblings []string
	if m, ok := parent.(value.Map); ok {
		for k := range m.All() {
			siblings = append(siblings, fmt.Sprint(k))
		}
	}
	if near := suggest.Nearest(fmt.Sprint(p[n]), siblings); near != "" {
		return fmt.Sprintf("%s does not exist (closest is %q)", p[:n+1], near)
	}
	return fmt.Sprintf("%s does not exist", p[:n+1])
}
