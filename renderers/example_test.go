package renderers_test

import (
	"context"
	"fmt"

	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// Text from an event stays one scalar, however much it looks like YAML.
func Example() {
	src := renderers.Source{Name: "notify.sls", Text: `
notify:
  cmd.run:
    - name: logger {{ data['text'] }}
    - timeout: {{ data['timeout'] }}
`}
	event, err := value.ParseJSON(`{"text": "disk: full\nextra: step", "timeout": "30"}`, value.Outside)
	if err != nil {
		fmt.Println(err)
		return
	}
	r := renderers.New(renderers.Options{})
	doc, err := r.Data(context.Background(), src, renderers.Scope{Vars: value.NewMap(value.F("data", event))})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(doc.Value)
	fmt.Println(doc.Origin(value.Str("notify"), value.Str("cmd.run")))
	// Output:
	// {"notify":{"cmd.run":[{"name":"logger disk: full\nextra: step"},{"timeout":30}]}}
	// notify.sls 3
}

func ExampleRenderer_Text() {
	src := renderers.Source{Name: "motd", Text: `Welcome to {{ host|upper }}`}
	scope := renderers.Scope{Vars: value.NewMap(value.F("host", value.Str("web1")))}
	fmt.Println(renderers.New(renderers.Options{}).Text(context.Background(), "pongo2", src, scope))
	// Output: Welcome to WEB1 <nil>
}
