// Package traceparent reads the header by which W3C Trace Context passes a trace on.
package traceparent

import (
	"encoding/hex"
	"strings"

	"github.com/natron/natron/internal/lazy"
)

// Parent is the sender's span.
type Parent struct {
	Trace   [16]byte
	Span    [8]byte
	Sampled bool
}

// A version after 00 may add fields.
var form = lazy.Regexp(`^([0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-([0-9a-f]{2})(-.*)?$`)

// Parse reads the header's value. The standard has a faulty one ignored, so there is no error.
func Parse(text string) (p Parent, ok bool) {
	parts := form().FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil || parts[1] == "ff" || parts[1] == "00" && parts[5] != "" {
		return p, false
	}
	raw, _ := hex.DecodeString(parts[2] + parts[3] + parts[4]) // the form has seen to it
	p = Parent{[16]byte(raw), [8]byte(raw[16:]), raw[24]&1 == 1}
	return p, p.Trace != [16]byte{} && p.Span != [8]byte{}
}

// In returns the one valid traceparent among the headers of HTTP or NATS, in the form of version 00, or "".
func In(headers map[string][]string) string {
	for name, values := range headers {
		if !strings.EqualFold(name, "traceparent") || len(values) != 1 {
			continue
		}
		if _, ok := Parse(values[0]); ok {
			return "00" + strings.TrimSpace(values[0])[2:55]
		}
	}
	return ""
}
