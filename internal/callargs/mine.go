package callargs

import (
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/value"
)

// MineNames reads mine.get's fun, and says whether the result is a map by name.
func MineNames(v value.Value) (names []string, byName bool, err error) {
	if list, ok := v.(value.List); ok {
		names, err = coerce.Strings(list)
		return names, true, err
	}
	text, err := coerce.Text(v)
	if err != nil {
		return nil, false, err
	}
	joined, err := guard.Pattern(text, ",")
	names = strings.Split(joined, ",")
	return names, len(names) > 1, err
}
