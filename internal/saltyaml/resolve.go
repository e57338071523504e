package saltyaml

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/value"
)

// Converting an integer is quadratic in its digits. Python stops here too.
const maxDigits = 4300

// The numbers and dates of YAML 1.1, as Salt's parser narrows them.
var (
	intForm = lazy.Regexp(`^[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*(:[0-5]?[0-9])*)$`)

	floatForm = regexp.MustCompile(`^(([-+]?[0-9][0-9_]*\.|\.[0-9])[0-9_]*([eE][-+][0-9]+)?` +
		`|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)

	dateForm = regexp.MustCompile(`^\d{4}-(\d\d-\d\d|\d\d?-\d\d?([Tt]|[ \t]+)\d\d?:\d\d:\d\d(\.\d*)?` +
		`([ \t]*(Z|[-+]\d\d?(:\d\d)?))?)$`)
)

var errLongNumber = fmt.Errorf("a number has more than the limit of %d digits; quote it if it is text", maxDigits)

// typed gives the filled text of the scalar its type.
func (s *scalar) typed(text value.String) (value.Value, error) {
	marks := text.Marks()
	switch {
	case s.tag != "":
		return tagged(s.tag, text)
	case s.style != plain || marks&value.Secret != 0:
		return text, nil
	}
	v, isText, err := resolve(text.Text())
	if isText || marks&value.Outside != 0 && (err != nil || !lossless(v, text.Text())) {
		return text, nil
	}
	return v, err
}

// resolve reads an unquoted scalar by Salt's rules.
func resolve(text string) (v value.Value, isText bool, err error) {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil, false, nil
	case "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return value.Bool(true), false, nil
	case "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return value.Bool(false), false, nil
	}
	if c := text[0]; !isDigit(c) && c != '-' && c != '+' && c != '.' {
		return nil, true, nil
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && text[0] > '0' {
		return value.Int(n), false, nil
	}
	switch {
	case len(text) > maxDigits && strings.Trim(text[1:], "0123456789") == "":
		err = errLongNumber
	case len(text) > maxDigits:
		return nil, true, nil
	case intForm().MatchString(text):
		v, err = parseInt(text)
	case floatForm.MatchString(text):
		v, err = parseFloat(text)
	default:
		return nil, true, nil
	}
	return v, false, err
}

// lossless reports whether v, printed again, gives back text.
func lossless(v value.Value, text string) bool {
	switch v := v.(type) {
	case value.Bool:
		return text == "true" || text == "True" || text == "false" || text == "False"
	case value.Int:
		return strconv.FormatInt(int64(v), 10) == text
	case value.BigInt:
		return v.String() == text
	case value.Float:
		return v.String() == text
	}
	return false
}

func cutSign(text string) (digits string, negative bool) {
	if digits, negative = strings.CutPrefix(text, "-"); negative {
		return digits, true
	}
	return strings.TrimPrefix(text, "+"), false
}

func parseInt(text string) (value.Value, error) {
	if len(text) > maxDigits {
		return nil, errLongNumber
	}
	// Salt drops leading zeros, so that the mode 0644 is 644. After a sign they
	// still mean octal.
	if strings.HasPrefix(text, "0") && !strings.HasPrefix(text, "0b") && !strings.HasPrefix(text, "0x") {
		if text = strings.TrimLeft(text, "0"); text == "" {
			return value.Int(0), nil
		}
	}
	digits, negative := cutSign(strings.ReplaceAll(text, "_", ""))
	base := 0
	if strings.Contains(digits, ":") {
		base = 10
	}
	n, sixty := new(big.Int), big.NewInt(60)
	for place := range strings.SplitSeq(digits, ":") {
		d, ok := new(big.Int).SetString(place, base)
		if !ok {
			return nil, errors.New("this is not an integer; quote it if it is text")
		}
		n.Add(n.Mul(n, sixty), d)
	}
	if negative {
		n.Neg(n)
	}
	return value.Integer(n), nil
}

func parseFloat(text string) (value.Value, error) {
	digits, negative := cutSign(strings.ToLower(strings.ReplaceAll(text, "_", "")))
	if digits == ".inf" || digits == ".nan" {
		digits = digits[1:]
	}
	places := strings.Split(digits, ":")
	sum := 0.0
	for i := range places { // from the right, to round as Salt does
		f, err := strconv.ParseFloat(places[len(places)-1-i], 64)
		if errors.Is(err, strconv.ErrSyntax) {
			return nil, errors.New("this is not a float")
		}
		sum += float64(f * math.Pow(60, float64(i)))
	}
	if negative {
		sum = -sum
	}
	return value.Float(sum), nil
}

// tagged converts text as its author asked, unless that would unmask a secret.
func tagged(tag string, text value.String) (value.Value, error) {
	switch tag {
	case "!!str", "!!python/unicode", "!!timestamp", "!!merge":
		return text, nil
	case "!!null":
		return nil, nil
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text.Text()), ""))
		if err != nil {
			return nil, errors.New("the text after !!binary is not base64")
		}
		return value.MarkedStr(string(data), text.Marks()&held), nil
	case "!!int", "!!float", "!!bool":
	default:
		return nil, fmt.Errorf("the tag %s is not supported; quote a value that starts with `!`", tag)
	}
	switch {
	case text.Marks()&value.Secret != 0:
		return text, nil
	case tag == "!!int":
		return parseInt(text.Text())
	case tag == "!!float":
		return parseFloat(text.Text())
	}
	v, _, _ := resolve(strings.ToLower(text.Text()))
	if _, ok := v.(value.Bool); !ok {
		return nil, fmt.Errorf("%s is not a boolean", shown(text))
	}
	return v, nil
}
