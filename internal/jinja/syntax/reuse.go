package syntax

import (
	"slices"
	"strings"
)

// maxParams is Python's own old limit, and keeps binding arguments cheap.
const maxParams = 255

func (p *parser) macroTag(tag token) Stmt {
	name := p.variable()
	m := &Macro{Pos: tag.line, Name: name.Name}
	p.expect("(")
	p.params(m)
	p.macroBody(m, tag, "endmacro")
	return &Set{tag.line, name, m}
}

func (p *parser) callTag(tag token) Stmt {
	m := &Macro{Pos: tag.line, Name: "caller"}
	if p.take("(") {
		p.params(m)
	}
	call, ok := p.expr().(*Call)
	if !ok {
		failf(tag.line, "a call block needs a call, such as {%% call name() %%}")
	}
	call.Caller = m
	p.macroBody(m, tag, "endcall")
	return &Print{tag.line, call}
}

func (p *parser) params(m *Macro) {
	p.commaList(")", func() {
		name := p.variable()
		var fallback Expr
		switch n := len(m.Params); {
		case n == maxParams:
			failf(name.Pos, "a macro has more than %d parameters, the limit", maxParams)
		case slices.Contains(m.Params, name.Name):
			failf(name.Pos, "the parameter %s is named twice", name.Name)
		case p.take("="):
			fallback = p.expr()
		case n > 0 && m.Defaults[n-1] != nil:
			failf(name.Pos, "the parameter %s needs a default, as the one before it has one", name.Name)
		}
		m.Params, m.Defaults = append(m.Params, name.Name), append(m.Defaults, fallback)
	})
}

func (p *parser) macroBody(m *Macro, tag token, end string) {
	p.macros = append(p.macros, m)
	m.Body = p.apart(tag, end)
	p.macros = p.macros[:len(p.macros)-1]
	m.Varargs = m.Varargs && !slices.Contains(m.Params, "varargs")
	m.Kwargs = m.Kwargs && !slices.Contains(m.Params, "kwargs")
	m.Caller = m.Caller && !slices.Contains(m.Params, "caller")
}

func (p *parser) blockTag(tag token) Stmt {
	b := &Block{Pos: tag.line, Name: p.name(), Scoped: p.take("scoped"), Required: p.take("required")}
	if p.blocks[b.Name] {
		failf(tag.line, "the block %s is defined twice", b.Name)
	}
	p.blocks[b.Name] = true
	p.file.Blocks = append(p.file.Blocks, b)
	b.Body = p.apart(tag, "endblock")
	p.take(b.Name)
	return b
}

// context reads "with context" or "without context", if either is there.
func (p *parser) context(otherwise bool) bool {
	return p.take("with", "context") || !p.take("without", "context") && otherwise
}

func (p *parser) importTag(tag token) Stmt {
	x := &Import{Pos: tag.line, Name: p.expr()}
	p.expect("as")
	target := p.variable()
	x.WithContext = p.context(false)
	if format, ok := strings.CutPrefix(tag.text, "import_"); ok {
		return &Set{tag.line, target, &Load{tag.line, format, x}}
	}
	return &Set{tag.line, target, x}
}

func (p *parser) fromTag(tag token) Stmt {
	s := &From{Pos: tag.line, Import: &Import{Pos: tag.line, Name: p.expr()}}
	p.expect("import")
	for more := true; more && !p.sees("with", "context") && !p.sees("without", "context"); more = p.take(",") {
		name := p.variable().Name
		if strings.HasPrefix(name, "_") {
			failf(tag.line, "%s starts with an underscore, so it cannot be imported", name)
		}
		alias := name
		if p.take("as") {
			alias = p.variable().Name
		}
		s.Names, s.Aliases = append(s.Names, name), append(s.Aliases, alias)
	}
	s.Import.WithContext = p.context(false)
	return s
}
