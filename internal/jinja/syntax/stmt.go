package syntax

import (
	"slices"
	"strings"

	"github.com/natron/natron/internal/suggest"
)

const tagNames = "autoescape block break call continue do extends filter for from if import import_json " +
	"import_text import_yaml include load_json load_text load_yaml macro print profile raw set with"

// body reads statements up to one of the tags in ends, and returns that tag's
// name. Without ends it reads to the end of the template.
func (p *parser) body(opener token, ends ...string) (body []Stmt, end string) {
	for {
		switch t := p.next(); t.kind {
		case tokenText:
			body = append(body, &Text{t.line, t.text})
		case tokenPrintOpen:
			body = append(body, &Print{t.line, p.tuple(p.expr)})
			p.expectKind(tokenPrintClose, `"}}"`)
		case tokenTagOpen:
			tag := p.expectKind(tokenName, "the name of a tag")
			if slices.Contains(ends, tag.text) {
				return body, tag.text
			}
			s := p.statement(tag)
			if s == nil {
				unknownTag(tag, opener, ends)
			}
			body = append(body, s)
			p.expectKind(tokenTagClose, `"%}"`)
		default:
			if len(ends) > 0 {
				failf(opener.line, "this %s has no %s", opener.text, ends[len(ends)-1])
			}
			return body, ""
		}
	}
}

func unknownTag(tag, opener token, ends []string) {
	closes := strings.HasPrefix(tag.text, "end") || tag.text == "else" || tag.text == "elif"
	switch {
	case closes && len(ends) > 0:
		failf(tag.line, "found %.40s, but the %s of line %d needs its %s", tag.text, opener.text, opener.line, ends[len(ends)-1])
	case closes:
		failf(tag.line, "found %.40s, but no block is open", tag.text)
	}
	failf(tag.line, "unknown tag %.40q%s", tag.text, suggest.Hint(tag.text, append(strings.Fields(tagNames), ends...)))
}

// block closes the current tag and reads the body that follows it.
func (p *parser) block(opener token, ends ...string) ([]Stmt, string) {
	p.enter()
	defer p.leave()
	p.take(":")
	p.expectKind(tokenTagClose, `"%}"`)
	return p.body(opener, ends...)
}

// until reads a block that has one way to end.
func (p *parser) until(opener token, end string) []Stmt {
	body, _ := p.block(opener, end)
	return body
}

// apart reads a block that runs on its own, which break and continue cannot leave.
func (p *parser) apart(opener token, end string) []Stmt {
	defer func(was bool) { p.inLoop = was }(p.inLoop)
	p.inLoop = false
	return p.until(opener, end)
}

// statement reads the rest of a tag, or returns nil if there is no such tag.
func (p *parser) statement(tag token) Stmt {
	switch tag.text {
	case "if":
		return p.ifTag(tag)
	case "for":
		return p.forTag(tag)
	case "break", "continue":
		if !p.inLoop {
			failf(tag.line, "%s is outside a loop", tag.text)
		}
		return &Jump{tag.line, tag.text == "break"}
	case "set":
		return p.setTag(tag)
	case "do":
		return &Do{tag.line, p.tuple(p.expr)}
	case "print":
		return &Print{tag.line, &Concat{tag.line, p.expressions()}}
	case "with":
		return p.withTag(tag)
	case "filter":
		return &Print{tag.line, p.capture(tag, "endfilter", true)}
	case "autoescape":
		return &Autoescape{tag.line, p.expr(), p.until(tag, "endautoescape")}
	case "macro":
		return p.macroTag(tag)
	case "call":
		return p.callTag(tag)
	case "block":
		return p.blockTag(tag)
	case "extends":
		return &Extends{tag.line, p.expr()}
	case "include":
		return &Include{Pos: tag.line, Name: p.expr(), IgnoreMissing: p.take("ignore", "missing"), WithContext: p.context(true)}
	case "from":
		return p.fromTag(tag)
	case "import", "import_yaml", "import_json", "import_text":
		return p.importTag(tag)
	case "load_yaml", "load_json", "load_text":
		p.expect("as")
		target := p.target()
		return &Set{tag.line, target, &Load{tag.line, tag.text[len("load_"):], &Capture{tag.line, p.apart(tag, "endload")}}}
	case "profile":
		p.expect("as")
		p.expr()
		return &Group{tag.line, p.until(tag, "endprofile")}
	}
	return nil
}

func (p *parser) expressions() []Expr {
	list := []Expr{p.expr()}
	for p.take(",") {
		list = append(list, p.expr())
	}
	return list
}

func (p *parser) ifTag(tag token) Stmt {
	defer p.guard(len(p.file.Filters))
	s, end := &If{Pos: tag.line}, "elif"
	for end == "elif" {
		s.Tests = append(s.Tests, p.tuple(p.expr))
		var body []Stmt
		body, end = p.block(tag, "elif", "else", "endif")
		s.Bodies = append(s.Bodies, body)
	}
	if end == "else" {
		s.Else = p.until(tag, "endif")
	}
	return s
}

func (p *parser) forTag(tag token) Stmt {
	s := &For{Pos: tag.line, Target: p.target()}
	p.expect("in")
	s.Over = p.tuple(p.or)
	if p.take("if") {
		s.Test = p.expr()
	}
	s.Recursive = p.take("recursive")
	was, end := p.inLoop, ""
	p.inLoop = true
	s.Body, end = p.block(tag, "else", "endfor")
	p.inLoop = was && !s.Recursive
	if end == "else" {
		s.Else = p.until(tag, "endfor")
	}
	p.inLoop = was
	return s
}

// target reads what can be assigned to.
func (p *parser) target() Expr {
	p.enter()
	defer p.leave()
	return p.tuple(func() Expr {
		if p.take("(") {
			x := p.target()
			p.expect(")")
			return x
		}
		name := p.variable()
		if p.take(".") {
			return &Attr{name.Pos, name, p.name(), name.Name}
		}
		return name
	})
}

func (p *parser) variable() *Name {
	t := p.expectKind(tokenName, "a name")
	name, ok := p.word(t).(*Name)
	if !ok {
		failf(t.line, "cannot assign to %s", t.text)
	}
	return name
}

func (p *parser) setTag(tag token) Stmt {
	target := p.target()
	if p.take("=") {
		return &Set{tag.line, target, p.tuple(p.expr)}
	}
	if p.sees("[") {
		failf(tag.line, "set cannot assign to an item; use {%% do name.update({key: value}) %%}")
	}
	return &Set{tag.line, target, p.capture(tag, "endset", p.take("|"))}
}

// capture reads a chain of filters, if there is one, and the block that it applies to.
func (p *parser) capture(tag token, end string, filtered bool) Expr {
	c := &Capture{Pos: tag.line}
	var x Expr = c
	for ; filtered; filtered = p.take("|") {
		x = p.filter(x)
	}
	c.Body = p.until(tag, end)
	return x
}

func (p *parser) withTag(tag token) Stmt {
	s := &With{Pos: tag.line}
	for more := p.peek().kind != tokenTagClose; more; more = p.take(",") {
		s.Targets = append(s.Targets, p.target())
		p.expect("=")
		s.Values = append(s.Values, p.expr())
	}
	s.Body = p.until(tag, "endwith")
	return s
}
