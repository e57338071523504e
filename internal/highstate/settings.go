package highstate

import (
	"slices"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/value"
)

// settings are the opts that change what is compiled.
type settings struct {
	autoOrder bool
	disabled  []string
}

func newHigh(opts value.Map) *High {
	autoOrder, err := coerce.Bool(opts.Get("state_auto_order"))
	disabled, _ := coerce.Strings(opts.Get("disabled_requisites"))
	return &High{byID: map[string]*block{}, settings: settings{autoOrder || err != nil, disabled}}
}

// disables reports whether a requisite is switched off. As in Salt, a plain form
// takes its _in form with it, except for use, and listen is always on.
func (s settings) disables(key string) bool {
	kind, _, _ := requisiteOf(key)
	return kind != Listen && (slices.Contains(s.disabled, key) || kind != use && slices.Contains(s.disabled, kind))
}
