package pongo

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/natron/natron/value"
)

// variable is what pongo2 calls one of the author's variables. The prefix keeps
// the frame and pongo2's own names out of the author's reach.
func variable(name string) string { return "v_" + name }

func quoted(name string) string { return `"` + name + `"` }

func call(method string, args ...string) string {
	return "_." + method + "(" + strings.Join(args, ", ") + ")"
}

// failf notes the first error, and ends the piece.
func (t *translator) failf(format string, args ...any) string {
	if t.err == nil {
		t.err = t.file.errorf(t.line, format, args...)
	}
	t.words = nil
	return ""
}

func (t *translator) unexpected(want string) string {
	if len(t.words) == 0 {
		return t.failf("the tag ends where it needs %s", want)
	}
	return t.failf("found `%s` where the tag needs %s", t.words[0], want)
}

func (t *translator) peek(i int) string {
	if i < len(t.words) {
		return t.words[i]
	}
	return ""
}

func (t *translator) next() string {
	word := t.words[0]
	t.words = t.words[1:]
	return word
}

func (t *translator) take(word string) bool {
	if t.peek(0) != word {
		return false
	}
	t.next()
	return true
}

func (t *translator) expect(word string) {
	if !t.take(word) {
		t.unexpected("`" + word + "`")
	}
}

func isWord(word string) bool {
	return word != "" && (word[0] == '_' || 'a' <= word[0]|0x20 && word[0]|0x20 <= 'z' || '0' <= word[0] && word[0] <= '9')
}

func isNumber(word string) bool { return word != "" && strings.Trim(word, "0123456789") == "" }

func (t *translator) name() string {
	if word := t.peek(0); !isWord(word) || isNumber(word) {
		return t.unexpected("a name")
	}
	return t.next()
}

func unquote(word string) (string, bool) {
	if word == "" || word[0] != '"' && word[0] != '\'' {
		return "", false
	}
	return strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(word[1 : len(word)-1]), true
}

// list reads items up to a closing parenthesis.
func (t *translator) list(item func()) {
	for first := true; t.err == nil && !t.take(")"); first = false {
		if !first && !t.take(",") {
			t.unexpected("`,` or `)`")
		}
		item()
	}
}

func (t *translator) constant(v value.Value) string {
	t.constants = append(t.constants, v)
	return call("Constant", strconv.Itoa(len(t.constants)-1))
}

func isOperator(word string) bool {
	switch word {
	case "+", "-", "*", "/", "%", "^", "==", "!=", "<>", "<", "<=", ">", ">=", "in", "and", "or", "&&", "||":
		return true
	}
	return false
}

// expression returns code that gives a box. Operators stay as they are, for
// pongo2 to rank and apply.
func (t *translator) expression() string {
	if t.depth++; t.depth > maxNesting {
		return t.failf("brackets nest more than the limit of %d deep", maxNesting)
	}
	defer func() { t.depth-- }()
	var words []string
	for {
		for w := t.peek(0); w == "-" || w == "+" || w == "!" || w == "not"; w = t.peek(0) {
			words = append(words, t.next())
		}
		operand := t.filters(t.primary())
		more := isOperator(t.peek(0))
		if !more && words == nil {
			return operand
		}
		words = append(words, call("Operand", operand))
		if !more {
			return call("Result", call("Mark"), strings.Join(words, " "))
		}
		words = append(words, t.next())
	}
}

func (t *translator) filters(input string) string {
	for t.take("|") {
		input = t.filter(input)
	}
	return input
}

func (t *translator) filter(input string) string {
	name := t.name()
	if err := checkFilter(name); err != nil {
		return t.failf("%w", err)
	}
	argument := t.constant(nil)
	if t.take(":") {
		argument = t.primary()
	}
	return call("Filter", quoted(name), input, argument)
}

func (t *translator) primary() string {
	word := t.peek(0)
	if text, ok := unquote(word); ok {
		t.next()
		return t.constant(value.Str(text))
	}
	switch {
	case t.take("("):
		inner := t.expression()
		t.expect(")")
		return inner
	case t.take("true") || t.take("false"):
		return t.constant(value.Bool(word == "true"))
	case isNumber(word):
		return t.number()
	case !isWord(word) || isOperator(word):
		return t.unexpected("a value")
	case t.take("salt"):
		return t.members(t.saltCall())
	case word == "block" && t.peek(1) == "." && t.peek(2) == "Super":
		t.words = t.words[3:]
		if t.take("(") {
			t.expect(")")
		}
		return call("Super")
	}
	t.next()
	if !t.take("(") {
		return t.members(call("Variable", quoted(word)))
	}
	args := []string{quoted(word)}
	t.list(func() { args = append(args, t.expression()) })
	return call("Macro", args...)
}

func (t *translator) number() string {
	text := t.next()
	if t.peek(0) == "." && isNumber(t.peek(1)) {
		t.next()
		f, _ := strconv.ParseFloat(text+"."+t.next(), 64) // out of range is infinity
		return t.constant(value.Float(f))
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return t.failf("the number %s is too large", text)
	}
	return t.constant(value.Int(n))
}

// members reads .name, .0 and [key] after a value.
func (t *translator) members(of string) string {
	args := []string{of}
	for {
		switch {
		case t.take("["):
			args = append(args, t.expression())
			t.expect("]")
		case t.take("."):
			if n, err := strconv.ParseInt(t.peek(0), 10, 64); err == nil {
				t.next()
				args = append(args, t.constant(value.Int(n)))
			} else {
				args = append(args, t.constant(value.Str(t.name())))
			}
		case t.peek(0) == "(" && len(args) > 1:
			return t.failf("values have no methods in pongo2; use a filter")
		case len(args) == 1:
			return of
		default:
			return call("Member", args...)
		}
	}
}

// saltCall reads what follows salt in salt.a.b(x, name=y) or salt["a.b"](x).
func (t *translator) saltCall() string {
	var function string
	if t.take("[") {
		function = t.expression()
		t.expect("]")
	} else {
		t.expect(".")
		module := t.name()
		t.expect(".")
		function = t.constant(value.Str(fmt.Sprintf("%s.%s", module, t.name())))
	}
	args := []string{function}
	t.expect("(")
	t.list(func() {
		name := ""
		if t.peek(1) == "=" {
			name = t.name()
			t.expect("=")
		}
		args = append(args, call("Named", quoted(name), t.expression()))
	})
	return call("Salt", args...)
}
