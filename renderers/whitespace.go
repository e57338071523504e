package renderers

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/natron/natron/internal/jinja"
	"github.com/natron/natron/internal/lazy"
)

// Whitespace is what Jinja does with the white space around its tags.
type Whitespace struct {
	// TrimBlocks removes the newline after a tag.
	TrimBlocks bool
	// LstripBlocks removes the indentation before a tag.
	LstripBlocks bool
}

// headerLine is a line of options at the top of a file, or below its shebang.
var headerLine = lazy.Regexp(`^((?:#!.*\n)?)(#jinja2:[ \t]*(\{.*)\n?)`)

// readHeader applies the options in a line such as #jinja2: {"trim_blocks": true},
// and returns that line if text has one.
func (w *Whitespace) readHeader(text string) (string, error) {
	m := headerLine().FindStringSubmatch(text)
	if m == nil {
		return "", nil
	}
	before, line, options := m[1], m[2], m[3]
	if err := w.set(options); err != nil {
		return "", &jinja.Error{Line: 1 + strings.Count(before, "\n"), Err: fmt.Errorf("#jinja2: %w", err)}
	}
	return line, nil
}

func (w *Whitespace) set(options string) error {
	var given map[string]any
	if err := json.Unmarshal([]byte(options), &given); err != nil {
		return fmt.Errorf("the options are not a JSON object: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		on, isBool := given[name].(bool)
		switch name {
		case "trim_blocks":
			w.TrimBlocks = on
		case "lstrip_blocks":
			w.LstripBlocks = on
		default:
			return fmt.Errorf("the option %q is not supported; natron has trim_blocks and lstrip_blocks", name)
		}
		if !isBool {
			return fmt.Errorf("%s must be true or false", name)
		}
	}
	return nil
}
