// Package expression evaluates the expr language of `when` and `$[[ ... ]]` over
// frozen values.
//
// Each fixed path in an expression, such as data.post.ref, is looked up here and
// handed to expr as a variable. So a missing field is nil at any depth, only what
// is read gets converted, and the marks that the result must carry are known.
package expression

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

// Expr is a compiled expression. It is safe for concurrent use.
type Expr struct {
	source  string
	program *vm.Program
	paths   []Path // the program knows paths[i] as "$i"
	meter   *meter
	bare    bool // the expression is paths[0] and nothing else
}

// Compile compiles source, in which the variables are those named by roots.
func Compile(source string, roots ...string) (*Expr, error) {
	source = strings.TrimSpace(source)
	lifted, metered := &lifter{roots: roots}, &meter{}
	program, err := expr.Compile(source, expr.Patch(lifted), expr.Patch(metered), expr.DisableBuiltin("now"))
	if err == nil {
		err = lifted.unknownName()
	}
	if err != nil {
		return nil, explain(source, err)
	}
	_, bare := program.Node().(*ast.IdentifierNode)
	return &Expr{source, program, lifted.paths, metered, bare && len(lifted.paths) == 1}, nil
}

// Paths lists the fixed paths that the expression reads.
func (e *Expr) Paths() []Path { return e.paths }

// Eval returns the expression's value. A path alone gives its value untouched.
// Anything else gives strings with every mark of what the expression read.
func (e *Expr) Eval(vars value.Map) (value.Value, error) {
	if e.bare {
		v, _ := e.paths[0].Lookup(vars)
		return v, nil
	}
	env, values := make(map[string]any, len(e.paths)+1), make([]value.Value, len(e.paths))
	var marks value.Mark
	for i, path := range e.paths {
		values[i], _ = path.Lookup(vars)
		env[variable(i)] = value.Native(values[i])
		marks |= value.Marks(values[i]) & (value.Outside | value.Secret)
	}
	if len(e.meter.reach) > 0 {
		env[chargeName] = e.meter.charger(values)
	}
	out, err := expr.Run(e.program, env)
	if err != nil && marks&value.Secret != 0 {
		return nil, fmt.Errorf("`%s` failed; the cause is withheld, as it may quote a secret", e.source)
	}
	if err != nil {
		return nil, explain(e.source, err)
	}
	v, err := value.From(out)
	if err != nil {
		return nil, explain(e.source, err)
	}
	return value.Marked(v, marks), nil
}

// Holds evaluates the expression as a condition: nil, false, zero and what is empty do not hold.
func (e *Expr) Holds(vars value.Map) (bool, error) {
	v, err := e.Eval(vars)
	return value.Truth(v), err
}

func explain(source string, err error) error {
	if placed, ok := errors.AsType[*file.Error](err); ok {
		cause := placed.Message
		if cause == `unexpected token Operator("=")` {
			cause = "write == to compare"
		}
		return fmt.Errorf("`%s`, column %d: %s", source, placed.Column+1, cause)
	}
	return fmt.Errorf("`%s`: %w", source, err)
}

func variable(i int) string { return "$" + strconv.Itoa(i) }

// Path is a variable's name, then the keys and list indexes below it.
type Path []value.Value

// Lookup follows the path, and reports whether all of it exists.
func (p Path) Lookup(vars value.Map) (v value.Value, found bool) {
	v = vars
	for _, step := range p {
		switch in := v.(type) {
		case value.Map:
			v, found = in.Lookup(step)
		case value.List:
			i, isIndex := step.(value.Int)
			if found = isIndex && int(i) < in.Len(); found {
				v = in.At(int(i))
			}
		default:
			found = false
		}
		if !found {
			return nil, false
		}
	}
	return v, true
}

// String spells the path with dots.
func (p Path) String() string {
	parts := make([]string, len(p))
	for i, step := range p {
		parts[i] = fmt.Sprint(step)
	}
	return strings.Join(parts, ".")
}

// lifter replaces each fixed path with a variable. It sees children first.
type lifter struct {
	roots           []string
	paths           []Path
	named, declared []string
}

func (l *lifter) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.VariableDeclaratorNode:
		l.declared = append(l.declared, n.Name)
	case *ast.IdentifierNode:
		if !slices.Contains(l.roots, n.Value) {
			l.named = append(l.named, n.Value)
			return
		}
		l.paths = append(l.paths, Path{value.Str(n.Value)})
		n.Value = variable(len(l.paths) - 1)
	case *ast.MemberNode:
		l.member(node, n)
	case *ast.ChainNode:
		if inner, ok := n.Node.(*ast.IdentifierNode); ok {
			ast.Patch(node, inner)
		}
	}
}

func (l *lifter) member(node *ast.Node, n *ast.MemberNode) {
	var step value.Value
	switch property := n.Property.(type) {
	case *ast.StringNode:
		step = value.Str(property.Value)
	case *ast.IntegerNode:
		step = value.Int(property.Value)
	}
	last := len(l.paths) - 1
	switch base, _ := n.Node.(*ast.IdentifierNode); {
	case n.Method:
	case step != nil && base != nil && base.Value == variable(last):
		l.paths[last] = append(l.paths[last], step)
		ast.Patch(node, base)
	default:
		n.Optional = true
		ast.Patch(node, &ast.ChainNode{Node: n})
	}
}

func (l *lifter) unknownName() error {
	for _, name := range l.declared {
		if slices.Contains(l.roots, name) {
			return fmt.Errorf("let cannot reuse the name %q", name)
		}
	}
	for _, name := range l.named {
		if !slices.Contains(l.declared, name) {
			hint := suggest.Hint(name, append([]string{"true", "false", "nil"}, l.roots...))
			if hint == "" {
				hint = "; the variables are " + strings.Join(l.roots, ", ") + ", and text needs quotes"
			}
			return fmt.Errorf("unknown name %q%s", name, hint)
		}
	}
	return nil
}
