package conventions

import (
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/natron/natron/internal/lazy"
)

// A listing is Go without bodies, so that a person can review it and any release of Go can read it.
const listingHeader = `What the public packages have promised. A test fails if the code breaks any of it.
go test ./internal/conventions -update adds what is new.

`

// compilersName matches what the compiler calls a result that has no name.
var compilersName = lazy.Regexp(`#\w+ `)

func writeListing(t *testing.T, pkgs []*types.Package) []byte {
	archive := txtar.Archive{Comment: []byte(listingHeader)}
	for _, pkg := range pkgs {
		l := lister{pkg: pkg, imports: map[string]bool{}}
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				l.declare(pkg.Scope().Lookup(name))
			}
		}
		head := "package " + pkg.Name() + "\n\n"
		for _, path := range slices.Sorted(maps.Keys(l.imports)) {
			head += fmt.Sprintf("import %q\n", path)
		}
		text, err := format.Source([]byte(head + compilersName().ReplaceAllString(l.text.String(), "")))
		require.NoError(t, err)
		archive.Files = append(archive.Files, txtar.File{Name: pkg.Path(), Data: text})
	}
	return txtar.Format(&archive)
}

type lister struct {
	pkg     *types.Package
	imports map[string]bool
	text    strings.Builder
}

func (l *lister) qualify(other *types.Package) string {
	if other == l.pkg {
		return ""
	}
	l.imports[other.Path()] = true
	return other.Name()
}

func (l *lister) spell(t types.Type) string { return types.TypeString(t, l.qualify) }

func (l *lister) line(words ...string) { l.text.WriteString(strings.Join(words, " ") + "\n") }

func (l *lister) declare(object types.Object) {
	named, isNamed := object.Type().(*types.Named)
	switch c, isConst := object.(*types.Const); {
	case isConst && strings.HasPrefix(c.Type().String(), "untyped "):
		l.line("const", c.Name(), "=", c.Val().ExactString())
	case isConst:
		l.line("const", c.Name(), l.spell(c.Type()), "=", c.Val().ExactString())
	case isNamed && named.Obj() == object:
		l.declareType(named)
	default:
		l.line(types.ObjectString(object, l.qualify))
	}
}

func (l *lister) declareType(named *types.Named) {
	if fields, ok := named.Underlying().(*types.Struct); ok {
		l.line("type", l.spell(named), "struct {")
		l.declareFields(fields)
		l.line("}")
	} else {
		l.line("type", l.spell(named), l.spell(named.Underlying()))
	}
	for _, m := range slices.SortedFunc(named.Methods(), func(a, b *types.Func) int { return strings.Compare(a.Name(), b.Name()) }) {
		if m.Exported() {
			l.line("func (", l.spell(m.Signature().Recv().Type()), ")", m.Name(), strings.TrimPrefix(l.spell(m.Type()), "func"))
		}
	}
}

func (l *lister) declareFields(fields *types.Struct) {
	hidesIncomparable := false
	for f := range fields.Fields() {
		switch {
		case !f.Exported():
			hidesIncomparable = hidesIncomparable || !types.Comparable(f.Type())
		case f.Embedded():
			l.line(l.spell(f.Type()))
		default:
			l.line(f.Name(), l.spell(f.Type()))
		}
	}
	if hidesIncomparable {
		l.line("_ func() // not comparable")
	}
}

// importer has packages by path.
type importer map[string]*types.Package

func (known importer) Import(path string) (*types.Package, error) {
	if known[path] == nil {
		return nil, fmt.Errorf("no public package imports %s", path)
	}
	return known[path], nil
}

// readListing returns a listing's packages by path, among those that the present ones import.
func readListing(t *testing.T, listing []byte, present []*types.Package) importer {
	known, positions := importer{}, token.NewFileSet()
	for _, pkg := range present {
		for _, imported := range pkg.Imports() {
			imported.MarkComplete() // it has what the public packages name
			known[imported.Path()] = imported
		}
	}
	config := types.Config{Importer: known, IgnoreFuncBodies: true, Error: func(err error) {
		require.ErrorContains(t, err, "generic function is missing function body")
	}}
	sections := txtar.Parse(listing).Files
	require.Len(t, sections, len(present), "the listing has a section for each public package")
	for i, section := range sections {
		require.Equal(t, present[i].Path(), section.Name)
		file, err := parser.ParseFile(positions, section.Name, section.Data, 0)
		require.NoError(t, err)
		known[section.Name], _ = config.Check(section.Name, positions, []*ast.File{file}, nil) // config.Error has judged it
	}
	return known
}
