package metrics

import (
	"strings"
	"sync"
)

const (
	maxRules     = 500
	maxFunctions = 200
	maxNameBytes = 200
	// other stands for the names past a limit.
	other = "(other)"
)

// names bounds the values of a label. A template can name any function, and a reload any rule.
type names struct {
	limit int
	mu    sync.Mutex
	seen  map[string]string
}

func newNames(limit int) *names { return &names{limit: limit, seen: map[string]string{"": ""}} }

func (n *names) label(name string) string {
	name = name[:min(len(name), maxNameBytes)]
	n.mu.Lock()
	defer n.mu.Unlock()
	label, ok := n.seen[name]
	if !ok {
		if len(n.seen) > n.limit {
			return other
		}
		name = strings.Clone(name)
		label = strings.ToValidUTF8(name, "?") // the client panics at anything else
		n.seen[name] = label
	}
	return label
}
