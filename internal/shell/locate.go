package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// quoting is how a shell reads the text around a hole.
type quoting uint8

const (
	bare         quoting = iota
	double               // "...", and arithmetic, which likewise expands without splitting
	single               // '...'
	dollarSingle         // $'...'
	document             // a here-document
	comment
)

// site is a place where a hole stands as data. A hole in a name, or in the
// delimiter of a here-document, has none.
type site struct {
	hole       int
	quoting    quoting
	backquoted bool
	// before and after are the literal text on either side, up to the next quote or expansion.
	before, after string
}

// places is what a walk over a skeleton finds.
type places struct {
	sites []site
	// verbatim are the here-documents with a quoted delimiter and holes.
	verbatim []verbatim
	// operands are the words that are read as arithmetic.
	operands map[*syntax.Word]bool
}

func locate(tree *syntax.File) *places {
	p := &places{operands: operands(tree)}
	p.walk(tree, site{})
	return p
}

// walk finds the sites below a node. The quoting starts afresh in each word.
func (p *places) walk(root syntax.Node, in site) {
	in.quoting = bare
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Comment:
			p.text(node.Text, in.with(comment))
		case *syntax.Word:
			if p.operands[node] {
				p.parts(node.Parts, in.with(double))
			} else {
				p.parts(node.Parts, in)
			}
			return false
		case *syntax.Redirect:
			if isDocument(node) {
				p.document(node, in)
				return false
			}
		}
		return true
	})
}

func (s site) with(q quoting) site {
	s.quoting = q
	return s
}

func (p *places) text(text string, in site) {
	for _, m := range tokens(text) {
		in.hole, in.before, in.after = m.hole, text[:m.start], text[m.end:]
		p.sites = append(p.sites, in)
	}
}

func (p *places) parts(parts []syntax.WordPart, in site) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			p.text(part.Value, in)
		case *syntax.SglQuoted:
			p.text(part.Value, in.with(singleQuoting(part, in.quoting)))
		case *syntax.DblQuoted:
			p.parts(part.Parts, in.with(double))
		case *syntax.ParamExp:
			p.parameter(part, in)
		case *syntax.CmdSubst:
			p.walk(part, site{backquoted: in.backquoted || part.Backquotes})
		default:
			p.walk(part, in)
		}
	}
}

func singleQuoting(part *syntax.SglQuoted, around quoting) quoting {
	switch {
	case around != bare:
		return around // in "${x:-'a'}" the single quotes are only characters
	case part.Dollar:
		return dollarSingle
	}
	return single
}

func (p *places) parameter(param *syntax.ParamExp, in site) {
	switch name, rest := parameterName(param); {
	case param.Short && name != "":
		p.text(rest, in)
	case param.Exp != nil && param.Exp.Word != nil && isDefault(param.Exp.Op):
		p.parts(param.Exp.Word.Parts, in)
		if param.Index != nil {
			p.walk(param.Index, in)
		}
	default:
		p.walk(param, in) // a pattern needs quotes of its own, even within quotes
	}
}

// parameterName splits a name from the hole that follows it, as in $HOME{{ path }}.
func parameterName(param *syntax.ParamExp) (name, rest string) {
	name, _, _ = strings.Cut(param.Param.Value, tokenPrefix)
	return name, param.Param.Value[len(name):]
}

// isDefault reports whether an operator's word is a value, as in ${x:-word},
// and not a pattern.
func isDefault(op syntax.ParExpOperator) bool { return strings.ContainsAny(op.String(), "-=+?") }

func isDocument(r *syntax.Redirect) bool { return r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc }

func (p *places) document(r *syntax.Redirect, in site) {
	if r.Hdoc == nil {
		return
	}
	before := len(p.sites)
	p.parts(r.Hdoc.Parts, in.with(document))
	if len(p.sites) > before && isVerbatim(r) {
		p.verbatim = append(p.verbatim, verbatim{r, in.backquoted})
	}
}

// isVerbatim reports whether a here-document's delimiter is quoted, so that
// nothing in it is expanded.
func isVerbatim(r *syntax.Redirect) bool {
	delimiter := r.Word.Lit()
	return delimiter == "" || strings.Contains(delimiter, `\`)
}

// operands returns the words below root that are read as arithmetic.
func operands(root syntax.Node) map[*syntax.Word]bool {
	words := map[*syntax.Word]bool{}
	for node := range syntax.Preorder(root) {
		for _, expr := range arithmeticIn(node) {
			if word, ok := expr.(*syntax.Word); ok {
				words[word] = true
			}
		}
	}
	return words
}

func arithmeticIn(node syntax.Node) []syntax.ArithmExpr {
	type exprs = []syntax.ArithmExpr
	switch node := node.(type) {
	case *syntax.ArithmExp:
		return exprs{node.X}
	case *syntax.ArithmCmd:
		return exprs{node.X}
	case *syntax.BinaryArithm:
		return exprs{node.X, node.Y}
	case *syntax.UnaryArithm:
		return exprs{node.X}
	case *syntax.ParenArithm:
		return exprs{node.X}
	case *syntax.LetClause:
		return node.Exprs
	case *syntax.CStyleLoop:
		return exprs{node.Init, node.Cond, node.Post}
	case *syntax.Assign:
		return exprs{node.Index}
	case *syntax.ArrayElem:
		return exprs{node.Index}
	case *syntax.ParamExp:
		if node.Slice != nil {
			return exprs{node.Index, node.Slice.Offset, node.Slice.Length}
		}
		return exprs{node.Index}
	}
	return nil
}
