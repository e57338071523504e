package sys

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func sample() orchestrate.Function {
	type args struct {
		Name  string     `arg:"name|path,required" help:"a|b, or *"`
		Tries int        `arg:"tries" default:"3" help:"how often"`
		Rest  value.List `arg:"*" help:"more"`
	}
	about := orchestrate.About{Kind: orchestrate.State, Name: "pie.baked", Aliases: []string{"tart.baked"}, Help: "Bake it.", Unsupported: []string{"oven"}}
	return orchestrate.Define(about, func(context.Context, *orchestrate.Call, args) (orchestrate.Result, error) {
		return orchestrate.Result{}, nil
	})
}

func TestFunctions(t *testing.T) {
	calltest.Script(t, calltest.NewCall(append(Functions(), sample())...), `
		sys.list_modules() => [sys]
		sys.list_functions(sys.*doc, sys.argspec) => [sys.argspec, sys.doc, sys.runner_doc, sys.state_doc]
		sys.list_state_functions(pie) => [pie.baked]
		sys.list_state_modules() => [pie, tart]
		sys.list_runner_functions() => []
		sys.doc(pie) => {}
		sys.state_doc(pie.baked) => {pie.baked: "Bake it.\n\n    name or path (string, required): a|b, or *\n    tries (integer, default 3): how often\n    *args (list): more\n\nNot supported: oven.\n"}
		sys.state_argspec(pie) => {pie.baked: {args: [name, tries], defaults: [3], varargs: true, kwargs: null}}
	`)
}

func TestReference(t *testing.T) {
	_, page, _ := strings.Cut(Reference(orchestrate.NewRegistry(sample())), "\n## ")
	assert.Equal(t, strings.ReplaceAll(`States

### pie.baked

Bake it. Also called 'tart.baked'.

| Argument | Type | Default | Meaning |
|---|---|---|---|
| 'name', 'path' | string | required | a\|b, or \* |
| 'tries' | integer | '3' | how often |
| '*args' | list |  | more |

Not supported: 'oven'.
`, "'", "`"), page)
}
