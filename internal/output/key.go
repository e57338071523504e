package output

import (
	"slices"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/value"
)

func keyHeading(status string) (string, Color) {
	switch status {
	case "minions":
		return "Accepted Keys", Green
	case "minions_pre":
		return "Unaccepted Keys", Red
	case "minions_denied":
		return "Denied Keys", Magenta
	case "minions_rejected":
		return "Rejected Keys", Blue
	case "local":
		return "Local Keys", Magenta
	}
	return status, Cyan
}

// keys prints, for each status, a list of ids or a map of ids to fingerprints.
func (p *page) keys(v value.Value) {
	statuses, ok := v.(value.Map)
	if !ok {
		p.nested(v, 0, "")
		return
	}
	for _, status := range pyfmt.Entries(statuses, true) {
		heading, color := keyHeading(word(status.Key))
		p.line(p.paint(color.bright(), heading+":"))
		var rows []string
		switch keys := status.Value.(type) {
		case value.List:
			for _, id := range keys.All() {
				rows = append(rows, word(id))
			}
			slices.Sort(rows)
		case value.Map:
			for _, key := range pyfmt.Entries(keys, true) {
				rows = append(rows, word(key.Key)+":  "+hang(lines(key.Value), 0))
			}
		default:
			rows = lines(keys)
		}
		for _, row := range rows {
			p.line(p.paint(color, row))
		}
	}
}
