package docs

import (
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	limitRow = regexp.MustCompile(`(?m)^(\|.*)<!-- (.+) --> \|$`)
	quantity = regexp.MustCompile(`\b(\d[\d,]*)(?: (million|[KMG]iB|ms|s|minute|hour|day)s?\b)?`)
)

func TestLimitsAreThoseOfTheSource(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(root, "docs", "limits.md"))
	require.NoError(t, err)
	units := map[string]int64{
		"": 1, "million": 1e6, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30,
		"ms": int64(time.Millisecond), "s": int64(time.Second), "minute": int64(time.Minute), "hour": int64(time.Hour), "day": int64(24 * time.Hour),
	}
	source := constants{t, map[string]map[string]ast.Expr{}}
	rows := limitRow.FindAllStringSubmatch(string(page), -1)
	require.NotEmpty(t, rows)
	for _, row := range rows {
		var stated []int64
		for _, m := range quantity.FindAllStringSubmatch(row[1], -1) {
			n, err := strconv.ParseInt(strings.ReplaceAll(m[1], ",", ""), 10, 64)
			require.NoError(t, err)
			stated = append(stated, n*units[m[2]])
		}
		for name := range strings.FieldsSeq(row[2]) {
			pkg, name, _ := strings.Cut(name, ".")
			n, _ := constant.Int64Val(source.value(pkg, name))
			assert.True(t, slices.Contains(stated, n), "%s.%s is %d, and the page says\n%s", pkg, name, n, row[1])
		}
	}
}

// constants reads them from the source, by package, as most are not exported.
type constants struct {
	t        *testing.T
	declared map[string]map[string]ast.Expr
}

func (c constants) value(pkg, name string) constant.Value {
	if pkg == "time" {
		units := map[string]time.Duration{"Millisecond": time.Millisecond, "Second": time.Second, "Minute": time.Minute, "Hour": time.Hour}
		return constant.MakeInt64(int64(units[name]))
	}
	if c.declared[pkg] == nil {
		c.declared[pkg] = c.read(pkg)
	}
	require.NotNil(c.t, c.declared[pkg][name], "docs/limits.md names %s.%s, and there is no such constant", pkg, name)
	return c.eval(pkg, c.declared[pkg][name])
}

func (c constants) read(pkg string) map[string]ast.Expr {
	dir := filepath.Join(root, "internal", pkg)
	if _, err := os.Stat(dir); err != nil {
		dir = filepath.Join(root, pkg)
	}
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	require.NoError(c.t, err)
	declared := map[string]ast.Expr{}
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		require.NoError(c.t, err)
		for node := range ast.Preorder(file) {
			if d, ok := node.(*ast.GenDecl); ok && d.Tok == token.CONST {
				for _, spec := range d.Specs {
					spec := spec.(*ast.ValueSpec)
					for i, v := range spec.Values {
						declared[spec.Names[i].Name] = v
					}
				}
			}
		}
	}
	return declared
}

func (c constants) eval(pkg string, e ast.Expr) constant.Value {
	switch e := e.(type) {
	case *ast.BasicLit:
		return constant.MakeFromLiteral(e.Value, e.Kind, 0)
	case *ast.Ident:
		return c.value(pkg, e.Name)
	case *ast.SelectorExpr:
		return c.value(e.X.(*ast.Ident).Name, e.Sel.Name)
	case *ast.BinaryExpr:
		x, y := c.eval(pkg, e.X), c.eval(pkg, e.Y)
		if e.Op == token.SHL {
			by, _ := constant.Uint64Val(y)
			return constant.Shift(x, e.Op, uint(by))
		}
		return constant.ToInt(constant.BinaryOp(x, e.Op, y))
	}
	c.t.Fatalf("a constant of %s has a %T, which this test cannot work out", pkg, e)
	return nil
}
