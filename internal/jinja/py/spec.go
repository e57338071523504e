package py

import (
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/value"
)

// spec says how to lay out one value, for % and for format.
type spec struct {
	fill             string
	align, sign      string
	alternate        bool
	width, precision int // precision is -1 if not given
	grouping         string
	verb             byte
}

var specForm = lazy.Regexp(`(?s)^(?:(.)?([<>=^]))?([-+ ])?(#)?(0)?(\d*)([,_])?(?:\.(\d+))?([a-zA-Z%])?$`)

func size(digits string, otherwise int) int {
	if digits == "" {
		return otherwise
	}
	n, _ := strconv.Atoi(digits) // out of range is the largest int
	CheckString(n)
	return n
}

// Format is Python's format: v laid out by a spec such as ">8.2f".
func (t *Thread) Format(v Value, text value.String) value.String {
	if text.Len() == 0 {
		return t.Str(v)
	}
	t.Step(16 + text.Len())
	m := specForm().FindStringSubmatch(text.Text())
	if m == nil {
		Failf("%s is not a format spec", t.Show(text))
	}
	s := spec{m[1], m[2], m[3], m[4] != "", size(m[6], 0), size(m[8], -1), m[7], (m[9] + "\x00")[0]}
	str, isString := AsString(v)
	if m[5] != "" && s.fill == "" {
		if s.fill = "0"; s.align == "" && !isString {
			s.align = "="
		}
	}
	if isString && (s.verb == 0 || s.verb == 's') {
		return t.layOutText(str, s, "<")
	}
	if n, ok := t.layOutNumber(v, s); ok {
		return n
	}
	Failf("cannot format %s with the spec %s", TypeName(v), t.Show(text))
	return value.String{}
}

func (t *Thread) layOutText(text value.String, s spec, align string) value.String {
	if s.precision >= 0 {
		text = t.Slice(text, nil, value.Int(s.precision), nil).(value.String)
	}
	if s.width == 0 {
		return text
	}
	if s.align != "" {
		align = s.align
	}
	if s.fill == "" {
		s.fill = " "
	}
	room := max(s.width-t.Len(text), 0)
	left := room
	switch align {
	case "<":
		left = 0
	case "^":
		left = room / 2
	}
	return t.pad(text, value.Str(s.fill), left, room-left)
}

func (t *Thread) layOutNumber(v Value, s spec) (value.String, bool) {
	t.Step(8 + max(s.precision, 0))
	negative, prefix, digits, ok := t.spellInteger(v, s)
	if !ok {
		if negative, digits, ok = spellFloat(v, s); !ok {
			return value.String{}, false
		}
	}
	if negative {
		prefix = "-" + prefix
	} else if s.sign != "-" {
		prefix = s.sign + prefix
	}
	if s.grouping != "" {
		t.Step(s.width + len(digits))
		digits = group(digits, s, s.width-len(prefix))
	}
	text := value.Str(digits)
	if s.verb == 'c' {
		text = fromCode(digits)
	}
	if s.precision = -1; s.align == "=" {
		s.width = max(s.width-len(prefix), 0)
		return t.Concat(value.Str(prefix), t.layOutText(text, s, ">")), true
	}
	if prefix != "" {
		text = value.Concat(value.Str(prefix), text)
	}
	return t.layOutText(text, s, ">"), true
}

// fromCode marks a character that a number chose. Numbers carry no marks, so it may have been an event's.
func fromCode(character string) value.String { return value.MarkedStr(character, value.Outside) }

func (t *Thread) spellInteger(v Value, s spec) (negative bool, prefix, digits string, ok bool) {
	n, ok := AsBig(v)
	if !ok {
		return false, "", "", false
	}
	t.Step(n.BitLen() / 4)
	base := 10
	switch s.verb {
	case 0, 'd', 'n':
	case 'b':
		base = 2
	case 'o':
		base = 8
	case 'x', 'X':
		base = 16
	case 'c':
		return false, "", string(rune(n.Int64())), n.IsUint64() && n.Uint64() <= unicode.MaxRune
	default:
		return false, "", "", false
	}
	if s.alternate && base != 10 {
		prefix = "0" + string(s.verb)
	}
	negative = n.Sign() < 0
	if digits = n.Abs(n).Text(base); s.verb == 'X' {
		digits = strings.ToUpper(digits)
	}
	return negative, prefix, strings.Repeat("0", max(s.precision-len(digits), 0)) + digits, true
}

func spellFloat(v Value, s spec) (negative bool, digits string, ok bool) {
	f, ok := AsFloat(v)
	negative, f = math.Signbit(f) && !math.IsNaN(f), math.Abs(f)
	precision, verb := s.precision, byte(unicode.ToLower(rune(s.verb)))
	if precision < 0 {
		precision = 6
	}
	switch {
	case !ok || !strings.ContainsRune("\x00efgn%", rune(verb)):
		return false, "", false
	case math.IsNaN(f) || math.IsInf(f, 0) || verb == 0 && s.precision < 0:
		digits = value.Float(f).String()
	case verb == '%':
		digits = strconv.FormatFloat(f*100, 'f', precision, 64) + "%"
	case verb == 'e' || verb == 'f':
		digits = strconv.FormatFloat(f, verb, precision, 64)
	default:
		digits = general(f, max(precision, 1), s)
	}
	if s.alternate && !strings.ContainsAny(digits, ".n") { // # keeps the point, in all but inf and nan
		whole := len(digits) - len(strings.TrimLeft(digits, "0123456789"))
		digits = digits[:whole] + "." + digits[whole:]
	}
	if verb != s.verb {
		digits = strings.ToUpper(digits)
	}
	return negative, digits, true
}

// general is the g format. Without a verb, Python keeps a digit after the point.
func general(f float64, precision int, s spec) string {
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', precision-1, 64), "e")
	power, _ := strconv.Atoi(exponent)
	exponent = "e" + exponent
	if power >= -4 && (power < precision-1 || power < precision && s.verb != 0) {
		digits, exponent = strconv.FormatFloat(f, 'f', precision-1-power, 64), ""
	}
	if !s.alternate && strings.Contains(digits, ".") {
		digits = strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
	}
	if s.verb == 0 && exponent == "" && !strings.Contains(digits, ".") {
		digits += ".0"
	}
	return digits + exponent
}

// group separates thousands. Zeros that fill up to width are separated too.
func group(digits string, s spec, width int) string {
	every, whole := 4, len(digits)
	if !strings.ContainsRune("boxX", rune(s.verb)) {
		every, whole = 3, len(digits)-len(strings.TrimLeft(digits, "0123456789"))
	}
	zeros := 0
	for s.align == "=" && s.fill == "0" && len(digits)+zeros+(whole+zeros-1)/every < width {
		zeros++
	}
	digits, whole = strings.Repeat("0", zeros)+digits, whole+zeros
	var b strings.Builder
	for i := range whole {
		if i > 0 && (whole-i)%every == 0 {
			b.WriteString(s.grouping)
		}
		b.WriteByte(digits[i])
	}
	return b.String() + digits[whole:]
}
