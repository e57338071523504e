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
	"unicode/utf8"

	"github.com/natron/natron/internal/deliveries"
	"github.com/natron/natron/internal/eventtag"
	"github.com/natron/natron/internal/hooks"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/internal/traceparent"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// HookTag returns the tag of a request to /hook/path.
func HookTag(path string) string { return strings.TrimRight("salt/netapi/hook/"+path, "/") }

// HookFields lists the keys that the data of a webhook's event can have.
func HookFields() []string { return []string{"post", "get", "headers", "body", "cloudevent"} }

// Webhook returns the events for a request to /hook/path, with Salt's tag and data:
// one, unless it is a batch. The hook, if there is one, has verified the request.
func Webhook(r *http.Request, hook *hooks.Hook, path, body string) ([]reactor.Event, error) {
	tag := HookTag(path)
	if err := eventtag.Check(tag); err != nil {
		return nil, err
	}
	hook.Redact(r.Header)
	media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // a damaged parameter still gives the type
	data, err := webhookData(r, hook, media, body)
	if err != nil {
		return nil, err
	}
	each, err := cloudEvents(media, r.Header, data)
	if err != nil {
		return nil, err
	}
	events := make([]reactor.Event, len(each))
	for i, data := range each {
		id, err := hook.DeliveryID(r.Header, tag, data)
		if err != nil {
			return nil, fmt.Errorf("delivery_id: %w", err)
		}
		if events[i] = (reactor.Event{Tag: tag, Source: "webhook", Data: data, Cause: reactor.Cause{Trace: traceparent.In(r.Header)}}); id != "" {
			events[i].Delivery = deliveries.Key(tag, id)
		}
	}
	return events, nil
}

func webhookData(r *http.Request, hook *hooks.Hook, media, raw string) (value.Map, error) {
	query, err := parseForm(r.URL.RawQuery)
	if err != nil {
		return value.Map{}, fmt.Errorf("the query string is refused: %w", err)
	}
	body, err := inflate(r.Header.Get("Content-Encoding"), raw)
	if err != nil {
		return value.Map{}, err
	}
	post, err := parseBody(r.Header.Get("Content-Type"), body)
	// These two may wrap their JSON in a form.
	if form, _ := post.(value.Map); hook.Verifies() && (hook.Sender == "github" || hook.Sender == "slack") && !isJSON(media) && form.Len() == 1 {
		if payload, ok := form.Get("payload").(value.String); ok {
			post, err = parseJSON(payload.Text())
		}
	}
	return value.NewMap(
		value.F("post", post), value.F("get", guarding(query)), value.F("headers", guarding(headers(r))), value.F("body", value.Str(body)),
	), err
}

func isJSON(media string) bool {
	return media == "application/json" || strings.HasSuffix(media, "+json")
}

// parseBody reads JSON, YAML and forms. Any other body is left to the template, in data.body.
func parseBody(contentType, body string) (value.Value, error) {
	media, parameters, _ := mime.ParseMediaType(contentType)
	start := trimStart(body)
	switch {
	case start == "":
		return value.Map{}, nil
	case isUTF16JSON(body):
		return nil, errUTF16
	case isJSON(media) && !utf8.ValidString(body):
		return nil, errNotUTF8
	case isJSON(media):
		return parseJSON(body)
	case media == "multipart/form-data" && parameters["boundary"] != "":
		return parseMultipart(body, parameters["boundary"])
	case strings.HasSuffix(media, "yaml"):
		v, err := saltyaml.Load(value.Str(body))
		return checked("YAML", v, err)
	}
	// `curl -d` calls whatever it sends a form, and many senders call JSON text.
	isForm := media == "application/x-www-form-urlencoded"
	if meant := resemblesJSON(body); meant || start[0] == '[' {
		switch v, err := parseJSON(body); {
		case err == nil && !utf8.ValidString(body):
			return nil, errNotUTF8
		case err == nil || isForm && meant:
			return v, err
		}
	}
	if !isForm || !strings.Contains(body, "=") {
		return value.Map{}, nil
	}
	form, err := parseForm(strings.TrimRight(body, "\r\n"))
	if err != nil {
		return nil, fmt.Errorf("the form is refused: %w", err)
	}
	return form, nil
}

// guarding marks the fields whose names suggest a password. Rules can still compare
// them, but they are sealed when stored and masked when shown.
func guarding(fields value.Map) value.Map {
	var b value.MapBuilder
	b.Grow(fields.Len())
	for name, v := range fields.All() {
		lower := strings.ToLower(name.(value.String).Text())
		for _, sign := range [...]string{"token", "secret", "passw", "api-key", "api_key", "apikey"} {
			if strings.Contains(lower, sign) {
				v = value.Marked(v, value.Secret)
			}
		}
		b.Put(name, v)
	}
	return b.Map()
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
