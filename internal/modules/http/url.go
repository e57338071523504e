package http

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/errs"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/spelling"
	"github.com/natron/natron/value"
)

const deedHost = "would choose the scheme or the host"

// buildURL escapes the outside text in an address, and adds params to its query.
func buildURL(address value.String, params value.Map) (string, error) {
	var b value.StringBuilder
	pastHost := false
	for text, m := range address.Stretches() {
		if m&value.Outside == 0 {
			b.AddText(text, m)
			_, rest, _ := strings.Cut(b.Build().Text(), "://")
			pastHost = strings.ContainsAny(rest, "/?#")
			continue
		}
		if !pastHost {
			return "", guard.Refuse(address, deedHost)
		}
		b.AddText(escape(unencoded(text, m)), m)
	}
	escaped := b.Build()
	if err := checkPath(escaped); err != nil {
		return "", err
	}
	u, err := url.Parse(strings.TrimSpace(escaped.Text()))
	if err != nil {
		return "", fmt.Errorf("the address %q: %w", address, errs.WithoutURL(err))
	}
	if u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return "", fmt.Errorf("the address %q does not start with http:// or https:// and a host", address)
	}
	if u.RawQuery != "" && params.Len() > 0 {
		u.RawQuery += "&"
	}
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20") + encodeForm(params)
	return u.String(), nil
}

// checkPath refuses "..", also as %2F.., which many servers decode before they resolve it.
func checkPath(address value.String) error {
	if end := strings.IndexAny(address.Text(), "?#"); end >= 0 {
		address = address.Slice(0, end)
	}
	_, err := guard.Path(mapOutside(address, strings.NewReplacer("%2F", "/", "%5C", "/").Replace))
	return err
}

// mapOutside returns s with each outside stretch replaced by what f makes of it.
func mapOutside(s value.String, f func(string) string) value.String {
	var b value.StringBuilder
	for text, m := range s.Stretches() {
		if m&value.Outside != 0 {
			text = f(text)
		}
		b.AddText(text, m)
	}
	return b.Build()
}

// escape spells text so that it is data in any part of a URL.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// unencoded undoes the urlencode filter, so that its text is not escaped twice.
func unencoded(text string, m value.Mark) string {
	if plain, err := url.QueryUnescape(text); err == nil && m&spelling.URLEncoded != 0 {
		return plain
	}
	return text
}

// escapeForm keeps each outside stretch within its field.
func escapeForm(body value.String) value.String {
	var b value.StringBuilder
	for text, m := range body.Stretches() {
		if m&value.Outside != 0 {
			text = escape(unencoded(text, m))
		}
		b.AddText(text, m)
	}
	return b.Build()
}

// encodeForm keeps the order of the fields. A list repeats its field.
func encodeForm(fields value.Map) string {
	var pairs []string
	for k, v := range fields.All() {
		for _, item := range callargs.List(v).All() {
			pairs = append(pairs, url.QueryEscape(pyfmt.Str(k).Text())+"="+url.QueryEscape(pyfmt.Str(item).Text()))
		}
	}
	return strings.Join(pairs, "&")
}
