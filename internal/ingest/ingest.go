// Package ingest turns what arrives from outside into events. Every source
// answers its sender only once the event is on disk.
package ingest

import (
	"errors"
	"fmt"

	"github.com/natron/natron/internal/eventtag"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

const (
	// MaxBody is the largest request body, in bytes.
	MaxBody = 25 << 20
	// MaxDepth is how deeply an event's data may nest.
	MaxDepth = 100
	// MaxValues is how many values it may have. Small ones cost far more in memory than as text.
	MaxValues = 500_000
)

// Sink takes events.
type Sink interface {
	Add(reactor.Event) (journal.Receipt, error)
}

// Envelope reads an event in the form {"tag": "...", "data": {...}}.
func Envelope(text, source string) (reactor.Event, error) {
	parsed, err := parseJSON(text)
	if err != nil {
		return reactor.Event{}, err
	}
	fields, _ := parsed.(value.Map)
	for k := range fields.Without("tag", "data").All() {
		name := fmt.Sprint(k)
		return reactor.Event{}, fmt.Errorf("an event has only tag and data, and no %q%s", name, suggest.Hint(name, []string{"tag", "data"}))
	}
	tag, ok := fields.Get("tag").(value.String)
	if !ok {
		return reactor.Event{}, errors.New(`an event is a JSON object such as {"tag": "app/deployed", "data": {}}, with a string for its tag`)
	}
	data, ok := fields.Get("data").(value.Map)
	if !ok && fields.Get("data") != nil {
		return reactor.Event{}, fmt.Errorf("the event's data is %s, and must be an object", value.TypeName(fields.Get("data")))
	}
	return reactor.Event{Tag: tag.Text(), Data: data, Source: source}, eventtag.Check(tag.Text())
}

func parseJSON(text string) (value.Value, error) {
	if isUTF16JSON(text) {
		return nil, errUTF16
	}
	if len(text) > MaxValues && countValues(text) > MaxValues {
		return nil, fmt.Errorf("the JSON is refused: it has more than %d values", MaxValues)
	}
	v, err := value.ParseJSON(text, 0)
	return checked("JSON", v, err)
}

func checked(format string, v value.Value, err error) (value.Value, error) {
	if err == nil && deeperThan(v, MaxDepth) {
		err = fmt.Errorf("lists and maps nest more than %d deep", MaxDepth)
	}
	if err != nil {
		return nil, fmt.Errorf("the %s is refused: %w", format, err)
	}
	return v, nil
}

// countValues counts the items of JSON's lists and maps without making them.
func countValues(text string) (n int) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\':
			i++
		case !quoted && (c == ',' || c == '[' || c == '{'):
			n++
		}
	}
	return n
}

func deeperThan(v value.Value, depth int) bool {
	switch v := v.(type) {
	case value.List:
		for _, item := range v.All() {
			if depth == 0 || deeperThan(item, depth-1) {
				return true
			}
		}
	case value.Map:
		for _, item := range v.All() {
			if depth == 0 || deeperThan(item, depth-1) {
				return true
			}
		}
	}
	return false
}

// Message returns the data of an event for a message, shaped as a webhook's is. There is data even
// with an error, which says why a body that was meant as JSON is not in post.
func Message(headers value.Map, body string) (value.Map, error) {
	post, err := parseJSON(body)
	if err != nil {
		if post = (value.Map{}); !resemblesJSON(body) {
			err = nil
		}
	}
	return value.NewMap(value.F("post", post), value.F("headers", guarding(headers)), value.F("body", value.Str(body))), err
}
