package renderers

import (
	"cmp"
	"encoding/binary"
	"errors"
	"path"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/natron/natron/value"
)

func (s Source) path() string { return cmp.Or(s.Path, s.Name) }

// FileVars returns the variables in which Salt tells a template where it is:
// sls, tplfile, tplpath, tpldir, tpldot, slspath, sls_path, slsdotpath and
// slscolonpath. sls is the file's dotted name, or "" if it has none.
func FileVars(src Source, sls string) value.Map {
	name := src.Name
	if sls == "" {
		name = path.Base(name)
	}
	dir := name[:max(strings.LastIndexByte(name, '/'), 0)]
	dotted := value.Str(strings.ReplaceAll(dir, "/", "."))
	return value.NewMap(
		value.F("sls", value.Str(sls)),
		value.F("tplpath", value.Str(src.path())),
		value.F("tplfile", value.Str(name)),
		value.F("tpldir", value.Str(cmp.Or(dir, "."))),
		value.F("tpldot", dotted),
		value.F("slspath", value.Str(dir)),
		value.F("slsdotpath", dotted),
		value.F("slscolonpath", value.Str(strings.ReplaceAll(dir, "/", ":"))),
		value.F("sls_path", value.Str(strings.ReplaceAll(dir, "/", "_"))),
	)
}

// cleaned returns the file as UTF-8 with plain newlines and no byte order mark.
func (s Source) cleaned() (Source, error) {
	switch {
	case strings.HasPrefix(s.Text, "\xff\xfe"):
		s.Text = fromUTF16(s.Text, binary.LittleEndian)
	case strings.HasPrefix(s.Text, "\xfe\xff"):
		s.Text = fromUTF16(s.Text, binary.BigEndian)
	}
	s.Text = strings.ReplaceAll(strings.TrimPrefix(s.Text, "\ufeff"), "\r\n", "\n")
	s.Text = strings.ReplaceAll(s.Text, "\r", "\n") // Jinja and YAML both end a line there
	if utf8.ValidString(s.Text) {
		return s, nil
	}
	n := 1
	for line := range strings.Lines(s.Text) {
		if !utf8.ValidString(line) {
			break
		}
		n++
	}
	return s, s.errorAt(n, errors.New("this line is not valid UTF-8; save the file as UTF-8"))
}

// fromUTF16 decodes text. Half a character becomes a byte that is not UTF-8, so
// that its line is reported.
func fromUTF16(text string, order binary.ByteOrder) string {
	const broken = 0xff
	var out []byte
	for data := []byte(text); len(data) > 0; data = data[2:] {
		if len(data) == 1 {
			return string(append(out, broken))
		}
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) {
			if len(data) < 4 {
				return string(append(out, broken))
			}
			data = data[2:]
			if r = utf16.DecodeRune(r, rune(order.Uint16(data))); r == utf8.RuneError {
				return string(append(out, broken))
			}
		}
		out = utf8.AppendRune(out, r)
	}
	return string(out)
}
