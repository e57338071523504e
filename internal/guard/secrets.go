package guard

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/spelling"
	"github.com/natron/natron/value"
)

// Secrets are the secret texts that went into a command or a request, kept so
// that they can be recognised in what comes back.
type Secrets []string

// Add notes the secret stretches in the values, also as they read without a
// filter's quoting.
func (s *Secrets) Add(values ...value.Value) {
	value.MapStrings(value.NewList(values...), func(str value.String) value.String {
		for text, m := range str.Stretches() {
			if m&value.Secret == 0 {
				continue
			}
			s.note(text)
			if m&spelling.Backslashed != 0 {
				s.note(pyfmt.Unescape(text))
			}
			if plain, err := url.QueryUnescape(text); err == nil && m&spelling.URLEncoded != 0 {
				s.note(plain)
			}
			if m&spelling.ShellQuoted != 0 {
				s.note(strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(text, "'"), "'"), `'"'"'`, "'"))
			}
		}
		return str
	})
}

// note leaves out the white space around a secret, which programs often drop.
func (s *Secrets) note(text string) {
	if text = strings.TrimSpace(text); text != "" && !slices.Contains(*s, text) {
		*s = append(*s, text)
	}
}

// Mark returns str with every occurrence of a secret marked as one.
func (s Secrets) Mark(str value.String) value.String {
	for _, secret := range s {
		if strings.Contains(str.Text(), secret) {
			str = markAll(str, secret)
		}
	}
	return str
}

// markAll makes one pass, as a large output may repeat a secret very often.
func markAll(str value.String, secret string) value.String {
	covered := make([]bool, str.Len())
	for at := 0; ; {
		i := strings.Index(str.Text()[at:], secret)
		if i < 0 {
			break
		}
		at += i
		for range len(secret) {
			covered[at] = true
			at++
		}
	}
	var b value.StringBuilder
	for text, m := range str.Stretches() {
		if text == "" {
			b.AddText("", m)
		}
		for text != "" {
			here := covered[b.Len():][:len(text)]
			n := slices.Index(here, !here[0])
			if n < 0 {
				n = len(text)
			}
			if here[0] {
				b.AddText(text[:n], m|value.Secret)
			} else {
				b.AddText(text[:n], m)
			}
			text = text[n:]
		}
	}
	return b.Build()
}

// Outside returns text that came back, marked as outside text and for its secrets.
func (s Secrets) Outside(text string) value.String {
	return s.Mark(value.MarkedStr(text, value.Outside))
}

// Mask returns err, or if that shows a secret, a new error that does not.
func (s Secrets) Mask(err error) error {
	if err == nil {
		return nil
	}
	if masked := s.Mark(value.Str(err.Error())).String(); masked != err.Error() {
		return errors.New(masked)
	}
	return err
}
