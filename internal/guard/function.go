package guard

import (
	"strings"

	"github.com/natron/natron/value"
)

// Function returns the dotted name of a function. Outside text may pick among the
// functions of a module that the author named, as in key.{{ act }}, but may not
// pick the module.
func Function(name value.String) (string, error) {
	module := name.Slice(0, strings.LastIndexByte(name.Text(), '.')+1)
	if IsOutside(module) || module.Len() == 0 && IsOutside(name) {
		return "", Refuse(name, "would choose the function's module")
	}
	return name.Text(), nil
}
