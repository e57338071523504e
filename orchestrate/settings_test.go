package orchestrate_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/orchestrate"
)

func TestSettingsThatChangeARun(t *testing.T) {
	const steps = `
d: {do.it: [require: [b]]}
c: {do.it: [onchanges: [b]]}
b: do.it
a: {do.it: [require_in: [d]]}
z: {do.it: [order: 1]}
`
	for opts, want := range map[string]string{
		"{}":                                        "z b a d",
		"state_auto_order: false":                   "z a b d",
		"disabled_requisites: require":              "z d b a",
		"disabled_requisites: require_in":           "z b d a",
		"disabled_requisites: [require, onchanges]": "z d c b a",
	} {
		var ran []string
		call := newCall(nil, define(orchestrate.State, "do.it", func(c *orchestrate.Call, _ anyArgs) orchestrate.Result {
			ran = append(ran, c.ID)
			return orchestrate.Result{}
		}))
		call.Opts = data(t, opts)
		finish(call, compile(t, call, steps))
		assert.Equal(t, want, strings.Join(ran, " "), opts)
	}
}
