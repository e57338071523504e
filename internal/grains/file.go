package grains

import (
	"strings"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/value"
)

// note is a comment in the grains file that lists the grains with a mark.
// Without it, a restart would turn an event's text into the owner's own.
type note struct {
	prefix string
	mark   value.Mark
}

func notes() []note {
	return []note{{"# outside text in: ", value.Outside}, {"# secrets in: ", value.Secret}}
}

func encode(grains value.Map) string {
	var text strings.Builder
	for _, n := range notes() {
		var names []value.Value
		for name, v := range grains.All() {
			if (value.Marks(name)|value.Marks(v))&n.mark != 0 {
				names = append(names, value.Unmarked(name, value.Secret))
			}
		}
		if len(names) > 0 {
			text.WriteString(n.prefix + pyfmt.JSON(value.NewList(names...), pyfmt.JSONOptions{ASCII: true}).Text() + "\n")
		}
	}
	return text.String() + saltyaml.Dump(grains, saltyaml.DumpOptions{}).Text()
}

func decode(path, text string) (value.Map, error) {
	grains, err := config.ParseMap(path, text)
	for line := range strings.Lines(text) {
		for _, n := range notes() {
			if listed, ok := strings.CutPrefix(line, n.prefix); ok {
				parsed, _ := value.ParseJSON(listed, 0)
				names, _ := parsed.(value.List)
				grains = marked(grains, names, n.mark)
			}
		}
	}
	return grains, err
}

func marked(grains value.Map, names value.List, mark value.Mark) value.Map {
	var b value.MapBuilder
	for name, v := range grains.All() {
		if traverse.Contains(names.Items(), name) {
			name, v = value.Marked(name, mark&value.Outside), value.Marked(v, mark)
		}
		b.Put(name, v)
	}
	return b.Map()
}
