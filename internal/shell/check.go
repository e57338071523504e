package shell

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/value"
)

// maxDepth is how many shells may run within one another.
const maxDepth = 8

var identifier = lazy.Regexp(`[a-zA-Z_]\w*`)

// checker finds the places where even the value of a variable is more than
// data. Its methods take skeletons.
type checker struct {
	command value.String // for errors
	holes   holes
	vars    variables
	depth   int
}

func newChecker(command value.String, all holes) checker {
	return checker{command: command, holes: all, vars: variables{}}
}

func (c checker) hasOutside(text string) bool { return len(c.holes.outsideIn(text)) > 0 }

// forbid refuses any outside text.
func (c checker) forbid(text, deed string) error {
	if c.hasOutside(text) {
		return refuse(c.command, deed)
	}
	return nil
}

// require refuses outside text that does not have the given form.
func (c checker) require(text string, form *regexp.Regexp, deed string) error {
	for _, h := range c.holes.outsideIn(text) {
		if !form.MatchString(h.text) {
			return refuse(c.command, deed)
		}
	}
	return nil
}

func each[T any](items []T, check func(T) error) error {
	for _, item := range items {
		if err := check(item); err != nil {
			return err
		}
	}
	return nil
}

func (c checker) script(tree *syntax.File) error {
	c.vars.collect(tree)
	numeric := operands(tree)
	piped := map[*syntax.Stmt]string{} // what a pipe feeds to each command
	for node := range syntax.Preorder(tree) {
		var err error
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			if node.Op == syntax.Pipe || node.Op == syntax.PipeAll {
				piped[node.Y] = c.vars.printed(node.X)
			}
		case *syntax.Stmt:
			err = c.statement(node, piped[node])
		case *syntax.Word:
			if numeric[node] {
				err = c.number(c.vars.expand(node))
			}
		default:
			err = c.bashism(node)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c checker) statement(stmt *syntax.Stmt, input string) error {
	for _, r := range stmt.Redirs {
		if err := c.redirection(r); err != nil {
			return err
		}
		input += "\n" + c.vars.input(r)
	}
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok {
		return nil
	}
	for _, arg := range call.Args {
		input += "\n" + c.vars.substituted(arg)
	}
	return c.call(c.vars.expandAll(call.Args), input)
}

func (c checker) redirection(r *syntax.Redirect) error {
	target := c.vars.expand(r.Word)
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
		return nil
	case syntax.DplIn, syntax.DplOut: // bash expands this word twice
		return c.require(target, plainNumber(), "is not the plain number that >& and <& need")
	}
	_, err := guard.Path(c.holes.restore(target))
	return err
}

// bashism checks the places where bash evaluates a value as arithmetic, or as a
// name, whose index is arithmetic in turn.
func (c checker) bashism(node syntax.Node) error {
	switch node := node.(type) {
	case *syntax.BinaryTest:
		switch node.Op {
		case syntax.TsEql, syntax.TsNeq, syntax.TsLeq, syntax.TsGeq, syntax.TsLss, syntax.TsGtr:
			return each([]string{c.operand(node.X), c.operand(node.Y)}, c.number)
		}
	case *syntax.UnaryTest:
		if node.Op == syntax.TsVarSet || node.Op == syntax.TsRefVar {
			return c.name(c.operand(node.X))
		}
	case *syntax.ParamExp:
		indirect := node.Excl && node.Index == nil
		prompt := node.Exp != nil && node.Exp.Op == syntax.OtherParamOps && node.Exp.Word.Lit() == "P"
		if indirect || prompt {
			return c.name(c.vars[node.Param.Value])
		}
	case *syntax.DeclClause:
		return c.declaration(c.declared(node))
	}
	return nil
}

func (c checker) operand(expr syntax.TestExpr) string {
	word, _ := expr.(*syntax.Word)
	return c.vars.expand(word)
}

// declared spells the arguments of export, declare and their kin.
func (c checker) declared(clause *syntax.DeclClause) []string {
	args := make([]string, len(clause.Args))
	for i, arg := range clause.Args {
		if arg.Name != nil {
			args[i] = arg.Name.Value + "="
		}
		args[i] += c.vars.expand(arg.Value)
	}
	return args
}

func (c checker) declaration(args []string) error {
	flags := ""
	return each(args, func(arg string) error {
		name, text, _ := strings.Cut(arg, "=")
		switch {
		case c.hasOutside(name):
			return c.name(name)
		case strings.HasPrefix(arg, "-"):
			flags += arg
		case strings.Contains(flags, "i"):
			return c.number(arg)
		case strings.Contains(flags, "n"):
			return c.name(text)
		case strings.ContainsAny(flags, "aA"):
			return c.require(text, plainQuoted(), "holds shell syntax, and would be read as the elements of an array")
		}
		return nil
	})
}

func (c checker) name(text string) error { return c.forbid(text, "would name a variable") }

// number checks arithmetic, where a variable is read even without a $.
func (c checker) number(text string) error {
	texts := []string{text}
	for _, name := range identifier().FindAllString(text, -1) {
		texts = append(texts, c.vars[name])
	}
	return c.require(strings.Join(texts, " "), plainNumber(), "is not the plain number that arithmetic needs")
}

// code checks text that the named command will read as a script, with the
// holes' texts pasted into it.
func (c checker) code(text, reader string) error {
	if len(c.vars) == 0 && !c.hasOutside(text) {
		return nil
	}
	tree, err := parse(text)
	switch {
	case c.depth == maxDepth:
		return refuse(c.command, "passes through too many shells")
	case err != nil:
		return c.forbid(text, "cannot be kept as data, as what "+reader+" reads does not parse: "+err.Error())
	}
	inner := checker{c.command, slices.Clone(c.holes), maps.Clone(c.vars), c.depth + 1}
	placed := 0
	for _, s := range locate(tree).sites {
		h := c.holes[s.hole]
		if !h.outside() {
			continue
		}
		if !s.inert(h) {
			return refuse(c.command, "holds shell syntax, or is empty, and "+reader+" would read it as code")
		}
		inner.holes[s.hole].text = h.unspelt(s.quoting)
		placed++
	}
	if placed < len(c.holes.outsideIn(text)) {
		return refuse(c.command, errNoSite.Error())
	}
	return inner.script(tree)
}

// inert reports whether the hole stays data even when it is pasted in.
func (s site) inert(h hole) bool {
	switch {
	case s.quoting == document:
		// Alone on a line, any word could be the delimiter.
		alone := (s.before == "" || strings.HasSuffix(strings.TrimRight(s.before, "\t"), "\n")) && strings.HasPrefix(s.after, "\n")
		return !alone && plainQuoted().MatchString(h.text)
	case s.quoting != bare && !s.backquoted:
		return plainQuoted().MatchString(h.text)
	case h.text == "":
		return s.before != "" || s.after != "" // or the word would vanish
	case h.quoted() && !s.backquoted && !strings.HasSuffix(s.before, `\`):
		return true
	}
	return plainWord().MatchString(h.text)
}
