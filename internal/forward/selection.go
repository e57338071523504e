package forward

import (
	"slices"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// message is one JSON object to deliver.
type message struct {
	// id is the same in every delivery, for the receiver to drop repeats by.
	id   string
	body []byte
	// short makes what takes the place of a body that is too large for the destination.
	short func() []byte
}

// selection is what one destination gets.
type selection struct {
	name                 string
	events               bool
	whitelist, blacklist []glob.Pattern
}

func newSelection(name string, events bool, settings *config.Forwarding) selection {
	return selection{name, events, compile(settings.EventWhitelist), compile(settings.EventBlacklist)}
}

func compile(globs []string) []glob.Pattern {
	patterns := make([]glob.Pattern, len(globs))
	for i, text := range globs {
		patterns[i] = glob.Compile(text)
	}
	return patterns
}

// messages returns an event, and a job's return, in the shapes that Salt's returners get.
func (s selection) messages(e *reactor.Event) (list []message) {
	if s.takesEvent(e.Tag) {
		data := e.Data.With("_stamp", value.Str(e.Time.UTC().Format(pyfmt.ISOTime)))
		event := value.NewMap(value.F("id", value.Str(e.ID)), value.F("tag", value.Str(e.Tag)), value.F("data", data))
		list = append(list, newMessage(e.ID, event, "data"))
	}
	if s.takesReturn(e) {
		list = append(list, newMessage(e.ID+"-ret", e.Data.Without("cmd", "ret"), "return", "fun_args"))
	}
	return list
}

func newMessage(id string, fields value.Map, bulky ...string) message {
	short := func() []byte { return value.JSON(fields.Without(bulky...).With("truncated", value.Bool(true))) }
	return message{id, value.JSON(fields), short}
}

func (s selection) takesEvent(tag string) bool {
	matches := func(p glob.Pattern) bool { return p.Match(tag) }
	return s.events && (len(s.whitelist) == 0 || slices.ContainsFunc(s.whitelist, matches)) && !slices.ContainsFunc(s.blacklist, matches)
}

// takesReturn goes by what no sender chooses: an event's source, and in one from a minion its outer keys.
func (s selection) takesReturn(e *reactor.Event) bool {
	if !strings.HasPrefix(e.Source, "minion:") || !value.Equal(e.Data.Get("cmd"), value.Str("_return")) || !e.Data.Has("ret") {
		return false
	}
	names, _ := coerce.Strings(e.Data.Get("ret"))
	return slices.Contains(names, s.name)
}
