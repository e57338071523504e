// Package target decides which minions an expression means.
//
// Outside text may supply a name or a value in a target, but never a wildcard
// or an operator: an event cannot widen the set of machines that a rule acts on.
package target

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/value"
)

// Facts is what a target may ask about a minion.
type Facts struct {
	ID     string
	Grains value.Map
	// Pillar is called only if the target needs it. Nil means an empty pillar.
	Pillar func() value.Map
	// OnlyID says that the rest is unknown. If the answer hangs on that, it is no, also under "not".
	OnlyID bool

	negated bool // within an odd number of "not"
}

// ifKnown guards a match that looks beyond the id. For want of facts it gives the
// answer that counts against the minion.
func ifKnown(match func(Facts) bool) func(Facts) bool {
	return func(f Facts) bool {
		if f.OnlyID {
			return f.negated
		}
		return match(f)
	}
}

// Target is a compiled expression. It is safe for concurrent use.
type Target struct {
	match  func(Facts) bool
	ids    []string // nil unless the target only lists ids
	pillar bool
}

// Match reports whether the target means this minion.
func (t *Target) Match(f Facts) bool { return t.match(f) }

// IDs returns the ids of a target that only names minions, each once and in the
// order given. No other minion can match, so the caller need not scan.
func (t *Target) IDs() (ids []string, literal bool) { return slices.Clone(t.ids), t.ids != nil }

// UsesPillar reports whether a match may call [Facts.Pillar].
func (t *Target) UsesPillar() bool { return t.pillar }

// Kinds lists the values of tgt_type.
func Kinds() []string {
	return []string{"glob", "list", "pcre", "grain", "grain_pcre", "pillar", "pillar_pcre", "pillar_exact", "ipcidr", "nodegroup", "compound"}
}

// Parse compiles an expression of one of the [Kinds]. An empty kind means glob.
func Parse(expr value.Value, kind string, nodegroups value.Map) (*Target, error) {
	return ParseDelimited(expr, kind, "", nodegroups)
}

// ParseDelimited is [Parse] with another delimiter than ":" in the keys of grains and pillar.
func ParseDelimited(expr value.Value, kind, delimiter string, nodegroups value.Map) (*Target, error) {
	t, err := (&compiler{nodegroups: nodegroups}).compile(expr, kind, delimiter)
	if err != nil {
		return nil, fmt.Errorf("target: %w", err)
	}
	return t, nil
}

// compiler holds what the parts of one expression share.
type compiler struct {
	nodegroups value.Map
	open       []string // the nodegroups that are being expanded
	depth      int
	terms      int
}

func (c *compiler) compile(expr value.Value, kind, delimiter string) (*Target, error) {
	switch kind {
	case "list":
		return parseList(expr)
	case "compound":
		return c.compound(expr)
	}
	text, err := coerce.Text(expr)
	switch {
	case !slices.Contains(Kinds(), kind) && kind != "":
		return nil, fmt.Errorf("unknown type %q%s", kind, suggest.Hint(kind, Kinds()))
	case err != nil:
		return nil, fmt.Errorf("%w; several ids need tgt_type: list", err)
	case text.Len() == 0:
		return nil, errEmpty
	}
	switch kind {
	case "", "glob":
		return parseGlob(text)
	case "pcre":
		match, err := compileRegexp(text, "")
		return &Target{match: func(f Facts) bool { return match(f.ID) }}, err
	case "ipcidr":
		return parseNetwork(text)
	case "nodegroup":
		return c.nodegroup(text.Text())
	}
	return parseKeyed(text, kind, delimiter)
}

var errEmpty = errors.New("the expression is empty")

func parseGlob(expr value.String) (*Target, error) {
	text, err := guard.Pattern(expr, glob.Meta)
	if err != nil {
		return nil, err
	}
	if strings.Contains(text, "[") {
		// Within the author's set, these would negate it, widen it or end it.
		for _, at := range globSet().FindAllStringIndex(text, -1) {
			if _, err := guard.Pattern(expr.Slice(at[0], at[1]), "!-]"); err != nil {
				return nil, err
			}
		}
	}
	pattern := glob.Compile(text)
	if id, whole := pattern.Prefix(); whole {
		return listOf([]string{id}), nil
	}
	return &Target{match: func(f Facts) bool { return pattern.Match(f.ID) }}, nil
}

var globSet = lazy.Regexp(`\[!?\]?[^\]]*\]`)

func parseList(expr value.Value) (*Target, error) {
	if list, ok := expr.(value.List); ok {
		ids, err := coerce.Strings(list)
		return listOf(ids), err
	}
	text, err := coerce.Text(expr)
	if err != nil {
		return nil, err
	}
	joined, err := guard.Pattern(text, ",")
	ids := strings.Split(joined, ",")
	for i, id := range ids {
		ids[i] = strings.TrimSpace(id)
	}
	return listOf(ids), err
}

func listOf(ids []string) *Target {
	listed, unique := make(map[string]bool, len(ids)), make([]string, 0, len(ids))
	for _, id := range ids {
		if id != "" && !listed[id] {
			listed[id], unique = true, append(unique, id)
		}
	}
	return &Target{match: func(f Facts) bool { return listed[f.ID] }, ids: unique}
}

// parseKeyed compiles the kinds that look into grains or pillar.
func parseKeyed(expr value.String, kind, delimiter string) (*Target, error) {
	source, how, _ := strings.Cut(kind, "_")
	compare := traverse.Glob
	switch how {
	case "exact":
		compare = traverse.Exact
	case "pcre":
		compare = func(pattern value.String) (func(string) bool, error) { return compileRegexp(pattern, "(?i)") }
	}
	matcher, err := traverse.NewMatcher(expr, delimiter, compare)
	if source == "grain" {
		return &Target{match: ifKnown(func(f Facts) bool { return matcher.Match(f.Grains) })}, err
	}
	return &Target{match: ifKnown(func(f Facts) bool { return f.Pillar != nil && matcher.Match(f.Pillar()) }), pillar: true}, err
}

func parseNetwork(expr value.String) (*Target, error) {
	text, err := guard.Pattern(expr, "/")
	if err != nil {
		return nil, err
	}
	network, err := netip.ParsePrefix(text)
	if addr, notAddr := netip.ParseAddr(text); notAddr == nil {
		network, err = addr.Prefix(addr.BitLen())
	}
	if err != nil {
		return nil, fmt.Errorf("got %q, want an IP address or a network such as 10.0.0.0/8", expr)
	}
	grain := "ipv6"
	if network.Addr().Is4() {
		grain = "ipv4"
	}
	return &Target{match: ifKnown(func(f Facts) bool {
		addrs, _ := coerce.Strings(f.Grains.Get(grain))
		return slices.ContainsFunc(addrs, func(text string) bool {
			addr, err := netip.ParseAddr(text)
			return err == nil && network.Contains(addr.WithZone(""))
		})
	})}, nil
}
