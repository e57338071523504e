package jinja

import (
	"fmt"
	"strings"

	"github.com/natron/natron/internal/jinja/builtin"
	"github.com/natron/natron/internal/jinja/syntax"
)

// Survey is what a template's source shows without a render.
type Survey struct {
	Calls []Use
	// Unknown lists the filters and tests that do not exist, whether or not a render would reach them.
	Unknown []Unknown
}

// Unknown is a use of a filter or a test that does not exist.
type Unknown struct {
	Name string
	Line int
	Err  error
}

// Inspect surveys a template. The error, an [*Error], is for one that does not parse.
func Inspect(path, text string) (Survey, error) {
	file, err := Options{}.parseFile(path, text)
	if err != nil {
		return Survey{}, err
	}
	survey := Survey{Calls: (&Template{file: file}).SaltCalls()}
	if len(file.Filters) == 0 {
		return survey, nil
	}
	library := builtin.New()
	for _, f := range file.Filters {
		if _, ok := library.Find(f.Name, f.Test); !ok {
			survey.Unknown = append(survey.Unknown, Unknown{f.Name, f.Line(), library.Unknown(f.Name, f.Test)})
		}
	}
	return survey, nil
}

// Use is a call of a salt function.
type Use struct {
	Function string
	Line     int
}

// SaltCalls lists the calls in which the template names its function literally,
// as salt['a.b'](...) or salt.a.b(...), in the order of the source.
func (t *Template) SaltCalls() []Use {
	var uses []Use
	for _, call := range t.file.Calls {
		if name, ok := strings.CutPrefix(dotted(call.Fn, 2), "salt."); ok && strings.Count(name, ".") == 1 {
			uses = append(uses, Use{name, call.Line()})
		}
	}
	return uses
}

// dotted spells a variable with up to that many literal look-ups as a.b.c.
// Whatever else it meets becomes "?".
func dotted(x syntax.Expr, lookups int) string {
	switch x := x.(type) {
	case *syntax.Name:
		return x.Name
	case *syntax.Attr:
		if lookups > 0 {
			return dotted(x.X, lookups-1) + "." + x.Name
		}
	case *syntax.Item:
		if k, ok := x.Key.(*syntax.Const); ok && lookups > 0 {
			return fmt.Sprintf("%s.%v", dotted(x.X, lookups-1), k.Value)
		}
	}
	return "?"
}
