package builtin

import (
	"errors"
	"maps"
	"math"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/jmespath/go-jmespath"

	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/value"
)

const longestQuery = 2048

var (
	queryLiteral = regexp.MustCompile("(?s)'(?:[^'\\\\]|\\\\.)*'|\"(?:[^\"\\\\]|\\\\.)*\"|`(?:[^`\\\\]|\\\\.)*`")
	computedJoin = lazy.Regexp(`join\s*\(\s*[^\s']`)
)

// jsonQuery runs a JMESPath expression. The library sees plain Go data, so maps
// that it hands back whole are traced to their originals, and any other string
// carries the marks of all the data.
func jsonQuery(c *py.Call) py.Value {
	expr := c.String(0)
	if expr.Len() > longestQuery {
		py.Limitf("a json_query expression is longer than %d bytes", longestQuery)
	}
	data, w := c.Freeze(c.Self)
	size := w.Nodes + w.Bytes/32 + expr.Len()
	c.Step(py.Times(size, queryGrowth(expr.Text(), size)) + size*(4+expr.Len()/16))
	q := query{Thread: c.Thread, marks: c.Origin(value.MarkedStr("", w.Marks), expr), originals: map[uintptr]value.Map{}}
	plain := q.plain(data)
	found, err := search(expr.Text(), plain)
	if err != nil && q.marks&value.Secret != 0 {
		c.Failf("%s does not apply to the data", c.Show(expr))
	} else if err != nil {
		c.Failf("%.300v", err)
	}
	defer runtime.KeepAlive(plain) // so that no new map has the address of an original
	return q.restore(found)
}

// search also turns a panic into an error: the library's lexer and functions have some.
func search(expr string, data any) (found any, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("the expression is malformed, or does not apply to the data")
		}
	}()
	return jmespath.Search(expr, data)
}

// queryGrowth bounds how many times larger than its data a query's result can
// be, as the library cannot be stopped once it runs. Each list of n
// alternatives can make n copies, and join can repeat the data between its parts.
func queryGrowth(expr string, size int) int {
	bare := queryLiteral.ReplaceAllStringFunc(expr, func(literal string) string {
		if literal[0] == '"' {
			return "name"
		}
		return "''"
	})
	growth, open := 1, []int{1}
	for _, r := range bare {
		switch last := len(open) - 1; {
		case strings.ContainsRune("[{(", r):
			open = append(open, 1)
		case r == ',':
			open[last]++
		case strings.ContainsRune("]})", r) && last > 0:
			growth, open = py.Times(growth, open[last]), open[:last]
		}
	}
	for range strings.Count(bare, "to_string") {
		growth = py.Times(growth, 2)
	}
	for range computedJoin().FindAllString(bare, -1) {
		growth = py.Times(growth, size)
	}
	return growth
}

type query struct {
	*py.Thread
	marks     value.Mark
	originals map[uintptr]value.Map
}

func (q *query) plain(v value.Value) any {
	q.Alloc(64)
	switch v := v.(type) {
	case value.Int:
		if f := float64(v); math.Abs(f) < 1<<53 {
			return f
		}
		return v
	case value.BigInt:
		return v
	case value.List:
		items := make([]any, v.Len())
		for i, item := range v.All() {
			items[i] = q.plain(item)
		}
		return items
	case value.Map:
		entries := make(map[string]any, v.Len())
		for k, item := range v.All() {
			entries[q.Str(k).Text()] = q.plain(item)
		}
		q.originals[reflect.ValueOf(entries).Pointer()] = v
		return entries
	}
	return value.Native(v)
}

func (q *query) restore(x any) py.Value {
	q.Enter()
	defer q.Leave()
	switch x := x.(type) {
	case bool:
		return value.Bool(x)
	case float64:
		if x == math.Trunc(x) && math.Abs(x) < 1<<53 {
			return value.Int(x)
		}
		return value.Float(x)
	case string:
		return q.Derive(x, value.MarkedStr("", q.marks))
	case []any:
		var items []py.Value
		for _, item := range x {
			items = q.Append(items, q.restore(item))
		}
		return py.NewList(items)
	case map[string]any:
		if original, ok := q.originals[reflect.ValueOf(x).Pointer()]; ok {
			return py.Thaw(original)
		}
		d := &py.Dict{}
		for _, name := range slices.Sorted(maps.Keys(x)) {
			d.Put(q.Thread, q.restore(name), q.restore(x[name]))
		}
		return d
	case value.Value:
		return x
	}
	return nil
}
