package saltapi

import (
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/value"
)

func (x *exchange) events() error {
	send := func(text string) error {
		if _, err := io.WriteString(x.w, text); err != nil {
			return err
		}
		return http.NewResponseController(x.w).Flush()
	}
	begun := false
	err := x.caller.StreamEvents(x.r.Context(), func() error {
		begun = true
		x.w.Header().Set("Content-Type", "text/event-stream")
		return send("retry: 400\n")
	}, func(e api.Event) error { return send(frame(e)) })
	if begun {
		return nil // Salt's stream has no word for an error, and its clients connect again
	}
	return err
}

// frame returns an event's lines in the stream. A tag cannot add one of its own.
func frame(e api.Event) string {
	data := value.JSON(value.NewMap(value.F("tag", value.Str(e.Tag)), value.F("data", stamped(e.Data, e.Time))))
	return "tag: " + strings.NewReplacer("\r", " ", "\n", " ").Replace(e.Tag) + "\ndata: " + string(data) + "\n\n"
}

func stamped(data value.Map, at time.Time) value.Map {
	return data.With("_stamp", value.Str(at.UTC().Format(pyfmt.ISOTime)))
}
