package target

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

const (
	maxDepth = 100
	// maxTerms counts the terms of a nodegroup each time that it is used.
	maxTerms = 100_000
)

var (
	word = lazy.Regexp(`\S+`)
	// prefix is a letter for the kind and, for some kinds, a delimiter.
	prefix = lazy.Regexp(`^(?:[GPIJ](.)?|[LNSER])@`)
)

func isOperator(word value.String) bool {
	return slices.Contains([]string{"and", "or", "not", "(", ")"}, word.Text())
}

// words splits an expression. In a list, each item is one word, spaces and all.
func words(expr value.Value) ([]value.String, error) {
	texts, err := coerce.Texts(expr)
	if _, isList := expr.(value.List); isList || err != nil {
		return texts, err
	}
	text, err := guard.Pattern(texts[0], " \t\n\f\r")
	var split []value.String
	for _, at := range word().FindAllStringIndex(text, -1) {
		split = append(split, texts[0].Slice(at[0], at[1]))
	}
	return split, err
}

func (c *compiler) compound(expr value.Value) (*Target, error) {
	split, err := words(expr)
	if err != nil {
		return nil, err
	}
	if len(split) == 0 {
		return nil, errEmpty
	}
	for _, w := range split {
		if isOperator(w) && guard.IsOutside(w) {
			return nil, guard.Refuse(w, "would be an operator of a compound target")
		}
	}
	p := &parser{c, split}
	t, err := p.or()
	if err == nil && len(p.rest) > 0 {
		return nil, fmt.Errorf(`got %q, want "and" or "or" before it`, p.rest[0])
	}
	return t, err
}

// parser reads a compound expression, in which "and" binds tighter than "or".
type parser struct {
	*compiler
	rest []value.String
}

func (p *parser) peek(operator string) bool { return len(p.rest) > 0 && p.rest[0].Text() == operator }

func (p *parser) take(operator string) bool {
	found := p.peek(operator)
	if found {
		p.rest = p.rest[1:]
	}
	return found
}

func (p *parser) or() (*Target, error) {
	return p.chain(p.and, func() bool { return p.take("or") }, true)
}

// and also reads "a not b", which Salt takes for "a and not b".
func (p *parser) and() (*Target, error) {
	return p.chain(p.operand, func() bool { return p.take("and") || p.peek("not") }, false)
}

// chain joins parts while there are more. The first that gives decisive settles a match.
func (p *parser) chain(part func() (*Target, error), more func() bool, decisive bool) (*Target, error) {
	var parts []*Target
	for len(parts) == 0 || more() {
		t, err := part()
		if err != nil {
			return nil, err
		}
		parts = append(parts, t)
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	match := func(f Facts) bool {
		return slices.ContainsFunc(parts, func(t *Target) bool { return t.match(f) == decisive }) == decisive
	}
	return &Target{match: match, pillar: slices.ContainsFunc(parts, (*Target).UsesPillar)}, nil
}

func (p *parser) operand() (*Target, error) {
	p.terms++
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > maxDepth || p.terms > maxTerms:
		return nil, fmt.Errorf("the expression is more than %d levels deep, or has more than %d terms", maxDepth, maxTerms)
	case len(p.rest) == 0:
		return nil, errors.New("the expression ends with an operator")
	case p.take("not"):
		t, err := p.operand()
		if err != nil {
			return nil, err
		}
		return &Target{pillar: t.pillar, match: func(f Facts) bool {
			f.negated = !f.negated
			return !t.match(f)
		}}, nil
	case p.take("("):
		t, err := p.or()
		if err == nil && !p.take(")") {
			return nil, errors.New(`a "(" is not closed; each parenthesis needs spaces around it`)
		}
		return t, err
	case isOperator(p.rest[0]):
		return nil, fmt.Errorf("got %q, want a target before it", p.rest[0])
	}
	w := p.rest[0]
	p.rest = p.rest[1:]
	return p.term(w)
}

func (c *compiler) term(w value.String) (*Target, error) {
	found := prefix().FindStringSubmatch(w.Text())
	if found == nil {
		if strings.HasPrefix(w.Text(), "(") || strings.HasSuffix(w.Text(), ")") {
			return nil, fmt.Errorf("in %q, each parenthesis needs spaces around it", w)
		}
		return parseGlob(w)
	}
	if guard.IsOutside(w.Slice(0, len(found[0]))) {
		return nil, guard.Refuse(w, "would choose the type of a target")
	}
	kinds := map[byte]string{
		'G': "grain", 'P': "grain_pcre", 'I': "pillar", 'J': "pillar_pcre",
		'L': "list", 'N': "nodegroup", 'S': "ipcidr", 'E': "pcre", 'R': "range",
	}
	return c.compile(w.Slice(len(found[0]), w.Len()), kinds[found[0][0]], found[1])
}

func (c *compiler) nodegroup(name string) (*Target, error) {
	var definition value.Value
	var names []string
	for key, v := range c.nodegroups.All() {
		names = append(names, fmt.Sprint(key))
		if names[len(names)-1] == name {
			definition = v
		}
	}
	switch {
	case !slices.Contains(names, name):
		return nil, fmt.Errorf("there is no nodegroup %q%s", name, suggest.Hint(name, names))
	case slices.Contains(c.open, name):
		return nil, fmt.Errorf("nodegroup %q includes itself", name)
	}
	c.open = append(c.open, name)
	defer func() { c.open = c.open[:len(c.open)-1] }()
	t, err := c.definition(definition)
	if err != nil {
		return nil, fmt.Errorf("nodegroup %s: %w", name, err)
	}
	return t, nil
}

// definition compiles a nodegroup. As in Salt, bare words are a list of ids, or
// a regular expression if they look like one.
func (c *compiler) definition(v value.Value) (*Target, error) {
	split, err := words(v)
	if err != nil {
		return nil, err
	}
	bare := make([]string, len(split))
	for i, w := range split {
		if bare[i] = w.Text(); isOperator(w) || strings.Contains(bare[i], "*") || prefix().MatchString(bare[i]) {
			return c.compound(v)
		}
	}
	joined := strings.Join(bare, ",")
	if strings.ContainsAny(joined, `()[]{}\?`) {
		return c.compile(value.Str(joined), "pcre", "")
	}
	return parseList(value.Str(joined))
}
