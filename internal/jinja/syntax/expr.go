package syntax

import (
	"slices"
	"strings"

	"github.com/natron/natron/value"
)

// tuple reads one item, or several with commas between them.
func (p *parser) tuple(item func() Expr) Expr {
	first := item()
	if !p.sees(",") {
		return first
	}
	t := &Tuple{Pos(first.Line()), []Expr{first}}
	for p.take(",") && !p.atTupleEnd() {
		t.Items = append(t.Items, item())
	}
	return t
}

func (p *parser) atTupleEnd() bool {
	t := p.peek()
	return t.kind == tokenPrintClose || t.kind == tokenTagClose || t.is(")") || t.is("in") || t.is("=")
}

func (p *parser) expr() Expr {
	p.enter()
	defer p.leave()
	filters := len(p.file.Filters)
	x := p.or()
	for p.sees("if") {
		cond := &Cond{Pos: p.next().line, Then: x, Test: p.or()}
		if p.take("else") {
			cond.Else = p.expr()
		}
		p.guard(filters)
		x, filters = cond, len(p.file.Filters)
	}
	return x
}

// binary reads operands joined from the left by any of the operators.
func (p *parser) binary(operand func() Expr, operators ...string) Expr {
	x := operand()
	for slices.ContainsFunc(operators, p.peek().is) {
		op := p.next()
		x = &Binary{op.line, op.text, x, operand()}
	}
	return x
}

func (p *parser) or() Expr      { return p.binary(p.and, "or") }
func (p *parser) and() Expr     { return p.binary(p.not, "and") }
func (p *parser) sum() Expr     { return p.binary(p.concat, "+", "-") }
func (p *parser) product() Expr { return p.binary(p.power, "*", "/", "//", "%") }
func (p *parser) power() Expr   { return p.binary(p.filtered, "**") }

func (p *parser) not() Expr {
	if !p.sees("not") {
		return p.compare()
	}
	p.enter()
	defer p.leave()
	return &Unary{p.next().line, "not", p.not()}
}

func (p *parser) compare() Expr {
	x := p.sum()
	op := p.comparison()
	if op == "" {
		return x
	}
	c := &Compare{Pos: Pos(x.Line()), X: x}
	for ; op != ""; op = p.comparison() {
		c.Ops, c.Others = append(c.Ops, op), append(c.Others, p.sum())
	}
	return c
}

func (p *parser) comparison() string {
	if p.take("not", "in") {
		return "not in"
	}
	if slices.ContainsFunc([]string{"==", "!=", "<", "<=", ">", ">=", "in"}, p.peek().is) {
		return p.next().text
	}
	return ""
}

func (p *parser) concat() Expr {
	x := p.product()
	if !p.sees("~") {
		return x
	}
	c := &Concat{Pos(x.Line()), []Expr{x}}
	for p.take("~") {
		c.Parts = append(c.Parts, p.product())
	}
	return c
}

// filtered reads an operand with its filters and tests: -x | abs is (-x) | abs.
func (p *parser) filtered() Expr {
	x := p.signed()
	for {
		switch {
		case p.take("|"):
			x = p.filter(x)
		case p.take("is"):
			x = p.test(x)
		case p.sees("("):
			x = p.call(x)
		default:
			return x
		}
	}
}

func (p *parser) signed() Expr {
	if !p.sees("-") && !p.sees("+") {
		return p.postfix()
	}
	p.enter()
	defer p.leave()
	op := p.next()
	return &Unary{op.line, op.text, p.signed()}
}

func (p *parser) postfix() Expr {
	start := p.peek().offset
	x := p.primary()
	for {
		source := p.sourceFrom(start)
		switch line := p.peek().line; {
		case p.take("."):
			if p.peek().kind == tokenInt {
				x = &Item{line, x, p.primary(), source}
			} else {
				x = &Attr{line, x, p.name(), source}
			}
		case p.take("["):
			x = p.subscript(line, x, source)
			p.expect("]")
		case p.sees("("):
			x = p.call(x)
		default:
			return x
		}
	}
}

func (p *parser) subscript(line Pos, x Expr, source string) Expr {
	var start Expr
	if !p.sees(":") {
		start = p.tuple(p.expr)
	}
	if !p.take(":") {
		return &Item{line, x, start, source}
	}
	s := &Slice{Pos: line, X: x, Start: start}
	if !p.sees(":") && !p.sees("]") {
		s.Stop = p.expr()
	}
	if p.take(":") && !p.sees("]") {
		s.Step = p.expr()
	}
	return s
}

func (p *parser) primary() Expr {
	switch t := p.peek(); {
	case t.kind == tokenName:
		return p.word(p.next())
	case t.kind == tokenInt || t.kind == tokenFloat:
		return &Const{t.line, number(p.next())}
	case t.kind == tokenString:
		var text strings.Builder
		for p.peek().kind == tokenString {
			text.WriteString(unquote(p.next()))
		}
		return &Const{t.line, value.Str(text.String())}
	case p.take("(", ")"):
		return &Tuple{Pos: t.line}
	case p.take("("):
		x := p.tuple(p.expr)
		p.expect(")")
		return x
	case p.take("["):
		l := &List{Pos: t.line}
		p.commaList("]", func() { l.Items = append(l.Items, p.expr()) })
		return l
	case p.take("{"):
		d := &Dict{Pos: t.line}
		p.commaList("}", func() {
			d.Keys = append(d.Keys, p.expr())
			p.expect(":")
			d.Values = append(d.Values, p.expr())
		})
		return d
	}
	p.unexpected("an expression")
	return nil
}

func (p *parser) word(t token) Expr {
	switch t.text {
	case "true", "True":
		return &Const{t.line, value.Bool(true)}
	case "false", "False":
		return &Const{t.line, value.Bool(false)}
	case "none", "None":
		return &Const{t.line, nil}
	}
	for _, m := range p.macros {
		m.Varargs = m.Varargs || t.text == "varargs"
		m.Kwargs = m.Kwargs || t.text == "kwargs"
		m.Caller = m.Caller || t.text == "caller"
	}
	return &Name{t.line, t.text}
}

func (p *parser) call(fn Expr) Expr {
	c := &Call{Pos: p.peek().line, Fn: fn}
	p.file.Calls = append(p.file.Calls, c)
	c.Args = p.args()
	return c
}

// args reads arguments in parentheses, if there are any.
func (p *parser) args() (args []Arg) {
	if !p.take("(") {
		return nil
	}
	named := map[string]bool{}
	p.commaList(")", func() {
		t, name := p.peek(), ""
		switch {
		case p.take("*") || p.take("**"):
			name = t.text
		case t.kind == tokenName && p.take(t.text, "="):
			name = t.text
		case len(named) > 0:
			failf(t.line, "a positional argument follows a keyword argument")
		}
		if named[name] {
			failf(t.line, "the argument %s is given twice", name)
		}
		if name != "" {
			named[name] = true
		}
		args = append(args, Arg{name, p.expr()})
	})
	return args
}

func (p *parser) filter(x Expr) *Filter {
	f := &Filter{Pos: p.peek().line, X: x, Index: len(p.file.Filters)}
	p.file.Filters = append(p.file.Filters, f)
	start := p.peek().offset
	for p.name(); p.take("."); {
		p.name()
	}
	f.Name = p.sourceFrom(start)
	f.Args = p.args()
	return f
}

func (p *parser) test(x Expr) Expr {
	negated := p.take("not")
	f := p.filter(x)
	f.Test = true
	if !p.tokens[p.at-1].is(")") && p.atBareArgument() {
		f.Args = []Arg{{Value: p.postfix()}}
	}
	if negated {
		return &Unary{f.Pos, "not", f}
	}
	return f
}

// atBareArgument reports whether a test goes on as in "x is divisibleby 3".
func (p *parser) atBareArgument() bool {
	switch t := p.peek(); t.kind {
	case tokenName:
		return !slices.Contains([]string{"else", "or", "and", "if", "is", "in", "not"}, t.text)
	case tokenString, tokenInt, tokenFloat:
		return true
	}
	return p.sees("[") || p.sees("{")
}
