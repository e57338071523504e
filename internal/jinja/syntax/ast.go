// Package syntax reads Jinja source, with Salt's tags, into a tree.
//
// Tags that only bind a name (macro, import, load_yaml, a set block) all become
// a [Set] of an expression, and tags that only print (call, filter) a [Print].
package syntax

import "github.com/natron/natron/value"

// File is a parsed template. Nothing changes it after [Parse].
type File struct {
	Body []Stmt
	// Text is the source without a byte order mark, and with LF line ends.
	Text   string
	Blocks []*Block
	// Filters and Calls list every such node, so that no one need walk the tree.
	Filters []*Filter
	Calls   []*Call
}

// Pos is the line on which a node starts, from 1.
type Pos int

// Line returns the line number.
func (p Pos) Line() int { return int(p) }

// Expr is an expression.
type Expr interface{ Line() int }

// Stmt is a statement.
type Stmt interface{ Line() int }

type (
	// Const is a literal number, string, boolean or None.
	Const struct {
		Pos
		Value value.Value
	}
	// Name is a variable.
	Name struct {
		Pos
		Name string
	}
	// List is [a, b].
	List struct {
		Pos
		Items []Expr
	}
	// Tuple is (a, b).
	Tuple struct {
		Pos
		Items []Expr
	}
	// Dict is {k: v}.
	Dict struct {
		Pos
		Keys, Values []Expr
	}
	// Attr is X.Name. Source is X as it was written.
	Attr struct {
		Pos
		X      Expr
		Name   string
		Source string
	}
	// Item is X[Key]. Source is X as it was written.
	Item struct {
		Pos
		X, Key Expr
		Source string
	}
	// Slice is X[Start:Stop:Step]. Any bound may be nil.
	Slice struct {
		Pos
		X, Start, Stop, Step Expr
	}
	// Unary is not X, -X or +X.
	Unary struct {
		Pos
		Op string
		X  Expr
	}
	// Binary is arithmetic, "and" or "or".
	Binary struct {
		Pos
		Op   string
		X, Y Expr
	}
	// Concat is a ~ b ~ c.
	Concat struct {
		Pos
		Parts []Expr
	}
	// Compare is a chain such as X < a <= b.
	Compare struct {
		Pos
		X      Expr
		Ops    []string
		Others []Expr
	}
	// Cond is Then if Test else Else. Else may be nil.
	Cond struct {
		Pos
		Test, Then, Else Expr
	}
	// Call is Fn(Args). Caller is the body of a call block, or nil.
	Call struct {
		Pos
		Fn     Expr
		Args   []Arg
		Caller *Macro
	}
	// Filter is X | Name(Args), or X is Name(Args) if Test is set.
	Filter struct {
		Pos
		X    Expr
		Name string
		Args []Arg
		Test bool
		// Index is the node's place in [File.Filters].
		Index int
		// Guarded is set under a condition, where an unknown name is an error only if reached.
		Guarded bool
	}
	// Capture is the text that Body prints.
	Capture struct {
		Pos
		Body []Stmt
	}
	// Import is another template, run for its names and its text.
	Import struct {
		Pos
		Name        Expr
		WithContext bool
	}
	// Load reads the text of a [Capture] or an [Import] as "yaml", "json" or "text".
	Load struct {
		Pos
		Format string
		X      Expr
	}
	// Macro is a macro, or the body of a call block.
	Macro struct {
		Pos
		Name     string
		Params   []string
		Defaults []Expr // one for each parameter; nil for none
		Body     []Stmt
		// A macro takes extra arguments, or a caller, only if its body names them.
		Varargs, Kwargs, Caller bool
	}
)

// Arg is an argument. Name is "" for a positional one, "*" or "**" for one to
// be spread, and otherwise its keyword.
type Arg struct {
	Name  string
	Value Expr
}

type (
	// Text is literal output.
	Text struct {
		Pos
		Text string
	}
	// Print is {{ X }}.
	Print struct {
		Pos
		X Expr
	}
	// Do evaluates X for its effects.
	Do struct {
		Pos
		X Expr
	}
	// Set assigns to a [Name], a [Tuple] of targets, or a namespace's [Attr].
	Set struct {
		Pos
		Target, Value Expr
	}
	// If runs the body of the first true test, or Else.
	If struct {
		Pos
		Tests  []Expr
		Bodies [][]Stmt
		Else   []Stmt
	}
	// For is a loop. Test may be nil.
	For struct {
		Pos
		Target, Over, Test Expr
		Recursive          bool
		Body, Else         []Stmt
	}
	// Jump is continue, or break.
	Jump struct {
		Pos
		Break bool
	}
	// With runs Body in a scope of its own.
	With struct {
		Pos
		Targets, Values []Expr
		Body            []Stmt
	}
	// Group runs Body in the enclosing scope. It is what remains of a profile tag.
	Group struct {
		Pos
		Body []Stmt
	}
	// Autoescape turns HTML escaping on or off for Body.
	Autoescape struct {
		Pos
		On   Expr
		Body []Stmt
	}
	// From binds Aliases to the Names of an imported template.
	From struct {
		Pos
		Import         *Import
		Names, Aliases []string
	}
	// Include prints another template.
	Include struct {
		Pos
		Name                       Expr
		WithContext, IgnoreMissing bool
	}
	// Extends names the template whose blocks this one fills.
	Extends struct {
		Pos
		Name Expr
	}
	// Block is a part that an extending template may replace.
	Block struct {
		Pos
		Name             string
		Scoped, Required bool
		Body             []Stmt
	}
)
