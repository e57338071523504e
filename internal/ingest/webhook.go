package ingest

import (
	"fmt"
	"maps"
	"mime"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// Webhook returns the event for a request to /hook/path, with Salt's tag and data.
func Webhook(r *http.Request, path, body string) (reactor.Event, error) {
	tag := strings.TrimRight("salt/netapi/hook/"+path, "/")
	if err := reactor.CheckTag(tag); err != nil {
		return reactor.Event{}, err
	}
	query, err := parseForm(r.URL.RawQuery)
	if err != nil {
		return reactor.Event{}, fmt.Errorf("the query string is refused: %w", err)
	}
	post, err := parseBody(r.Header.Get("Content-Type"), body)
	if err != nil {
		return reactor.Event{}, err
	}
	return reactor.Event{Tag: tag, Source: "webhook", Data: value.NewMap(
		value.F("post", post), value.F("get", query), value.F("headers", headers(r)), value.F("body", value.Str(body)),
	)}, nil
}

// parseBody reads JSON and forms. Any other body is left to the template, in data.body.
func parseBody(contentType, body string) (value.Value, error) {
	media, _, _ := mime.ParseMediaType(contentType) // a damaged parameter still gives the type
	switch {
	case strings.Trim(body, " \t\r\n\ufeff") == "":
		return value.Map{}, nil
	case media == "application/json" || strings.HasSuffix(media, "+json"):
		return parseJSON(body)
	}
	// `curl -d` calls JSON a form, and many senders call it text.
	if start := strings.TrimLeft(body, " \t\r\n\ufeff"); start[0] == '{' || start[0] == '[' {
		if v, err := parseJSON(body); err == nil || media == "application/x-www-form-urlencoded" {
			return v, err
		}
	}
	if media != "application/x-www-form-urlencoded" {
		return value.Map{}, nil
	}
	form, err := parseForm(strings.TrimRight(body, "\r\n"))
	if err != nil {
		return nil, fmt.Errorf("the form is refused: %w", err)
	}
	return form, nil
}

// parseForm gives a string for a name that comes once, and a list for one that repeats.
func parseForm(text string) (value.Map, error) {
	fields, err := url.ParseQuery(strings.ReplaceAll(text, ";", "%3B"))
	var b value.MapBuilder
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if texts := fields[name]; len(texts) == 1 {
			b.Set(name, value.Str(texts[0]))
		} else {
			b.Set(name, value.Strings(texts...))
		}
	}
	return b.Map(), err
}

// headers returns the request's headers without its credentials, which must not be stored.
func headers(r *http.Request) value.Map {
	var b value.MapBuilder
	b.Grow(len(r.Header) + 2)
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		switch name {
		case "Authorization", "Proxy-Authorization", "Cookie", "X-Auth-Token":
		default:
			b.Set(name, value.Str(strings.Join(r.Header[name], ", ")))
		}
	}
	addr, _, _ := net.SplitHostPort(r.RemoteAddr) // a Unix socket has none
	b.Set("Host", value.Str(r.Host))
	b.Set("Remote-Addr", value.Str(addr))
	return b.Map()
}
