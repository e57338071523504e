package pongo

import (
	"fmt"
	"strings"

	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

const tagNames = "autoescape block comment elif else empty extends filter firstof for if ifequal ifnotequal " +
	"import include macro now set templatetag verbatim with"

// translator writes one file as pongo2 will see it, one line for each piece.
// Nothing that the author wrote is copied into it, except operators and names.
type translator struct {
	*program
	file   *Template
	parent string // what pongo2 calls the translation of the file's parent
	out    strings.Builder
	open   []openTag

	// The piece being translated. After an error it has no words left.
	line  int
	at    string // the call that tells the frame where it is
	words []string
	depth int // of brackets
	err   error
}

type openTag struct {
	name    string
	line    int
	closing string // the translation of its end tag
}

func (t *translator) translate() error {
	t.extends = nil
	for _, p := range t.file.pieces {
		t.line, t.words = p.line, p.words
		t.at = fmt.Sprintf("_.At(%d)", len(t.sites))
		t.sites = append(t.sites, &site{t.file, p.line, p.text})
		switch p.kind {
		case textPiece:
			t.out.WriteString(t.statement("Text"))
		case printPiece:
			t.out.WriteString(t.statement("Print", t.expression()))
		case tagPiece:
			t.out.WriteString(t.tag(t.name()))
		}
		t.out.WriteByte('\n')
		if len(t.words) > 0 {
			t.unexpected("the end of the tag")
		}
		if t.err != nil {
			return t.err
		}
	}
	if n := len(t.open); n > 0 {
		return t.file.errorf(t.open[n-1].line, "this %s has no end%[1]s", t.open[n-1].name)
	}
	return nil
}

// lineOf returns the line of the file behind a line of its translation.
func (t *translator) lineOf(translated int) int {
	return t.file.pieces[min(max(translated, 1), len(t.file.pieces))-1].line
}

// located returns a call to the frame that first notes the current piece.
func (t *translator) located(method string, args ...string) string {
	return t.at + "." + method + "(" + strings.Join(args, ", ") + ")"
}

func (t *translator) statement(method string, args ...string) string {
	return "{{ " + t.located(method, args...) + " }}"
}

func tag(words ...string) string { return "{% " + strings.Join(words, " ") + " %}" }

func (t *translator) tag(name string) string {
	switch name {
	case "if":
		t.begin(name, tag("endif"))
		return tag("if", t.located("Truth", t.expression()))
	case "ifequal", "ifnotequal":
		t.begin(name, tag("end"+name))
		return tag(name, t.located("Plain", t.expression()), call("Plain", t.expression()))
	case "elif":
		t.within(name, "if")
		return tag("elif", t.located("Truth", t.expression()))
	case "else":
		t.within(name, "if", "ifequal", "ifnotequal")
		return tag("else")
	case "for":
		return t.loop()
	case "empty":
		t.within(name, "for")
		return tag("empty")
	case "set":
		return tag("set", t.assignment())
	case "with":
		return t.with()
	case "macro":
		return t.macro()
	case "block":
		t.begin(name, tag("endblock"))
		return t.statement("Step") + tag("block", t.name())
	case "filter":
		t.begin(name, t.statement("Print", t.filters(t.filter(call("EndCapture")))))
		return t.statement("Capture")
	case "autoescape":
		t.expect("off")
		t.begin(name, "")
		return t.statement("Step")
	case "extends":
		return t.inherit()
	case "include":
		return t.include()
	case "import":
		return t.importMacros()
	case "firstof":
		return t.firstOf()
	case "now":
		return t.statement("Print", call("Now", t.expression()))
	case "templatetag":
		return t.statement("Print", t.constant(value.Str(t.syntaxMark(t.name()))))
	case "ssi", "lorem", "cycle", "ifchanged", "spaceless", "widthratio":
		return t.failf("the %s tag is not available in natron", name)
	}
	if opener, ok := strings.CutPrefix(name, "end"); ok {
		return t.end(opener)
	}
	return t.failf("unknown tag %q%s", name, suggest.Hint(name, strings.Fields(tagNames)))
}

// begin notes a tag that needs an end tag.
func (t *translator) begin(name, closing string) {
	if len(t.open) == maxNesting {
		t.failf("tags nest more than the limit of %d deep", maxNesting)
	}
	t.open = append(t.open, openTag{name, t.line, closing})
}

func (t *translator) within(name string, openers ...string) bool {
	for _, opener := range openers {
		if n := len(t.open); n > 0 && t.open[n-1].name == opener {
			return true
		}
	}
	if n := len(t.open); n > 0 {
		t.failf("%s does not belong to the %s on line %d, which is still open", name, t.open[n-1].name, t.open[n-1].line)
	} else {
		t.failf("%s has no %s before it", name, openers[0])
	}
	return false
}

func (t *translator) end(opener string) string {
	if !t.within("end"+opener, opener) {
		return ""
	}
	if opener == "block" && len(t.words) > 0 {
		t.name()
	}
	last := t.open[len(t.open)-1]
	t.open = t.open[:len(t.open)-1]
	return last.closing
}

func (t *translator) loop() string {
	body := tag("set", variable(t.name()), "=", t.located("Keep", "_item.Key"))
	if t.take(",") {
		body += tag("set", variable(t.name()), "= _item.Value")
	}
	t.expect("in")
	items := t.located("Items", t.expression(), fmt.Sprint(t.take("reversed")), fmt.Sprint(t.take("sorted")))
	t.begin("for", tag("endfor"))
	return tag("for _item in", items) + body
}

func (t *translator) assignment() string {
	name := t.name()
	t.expect("=")
	return variable(name) + " = " + t.located("Keep", t.expression())
}

func (t *translator) with() string {
	words := []string{"with"}
	for len(words) == 1 || len(t.words) > 0 {
		if t.peek(1) == "=" {
			words = append(words, t.assignment())
			continue
		}
		e := t.expression()
		t.expect("as")
		words = append(words, variable(t.name())+" = "+t.located("Keep", e))
	}
	t.begin("with", tag("endwith"))
	return tag(words...)
}

func (t *translator) macro() string {
	name := variable(t.name())
	var parameters []string
	t.expect("(")
	t.list(func() {
		if t.peek(1) == "=" {
			parameters = append(parameters, t.assignment())
		} else {
			parameters = append(parameters, variable(t.name()))
		}
	})
	closing := tag("endmacro")
	if t.take("export") {
		closing += t.statement("Export", quoted(name))
	}
	t.begin("macro", closing)
	return t.statement("Step") + tag("macro", name+"("+strings.Join(parameters, ", ")+")")
}

func (t *translator) inherit() string {
	if len(t.open) > 0 || t.extends != nil {
		return t.failf("extends may appear once, outside all other tags")
	}
	name, ok := unquote(t.peek(0))
	if !ok {
		return t.unexpected("a file name in quotes")
	}
	t.words = t.words[1:]
	t.extends = &site{t.file, t.line, name}
	return ""
}

func (t *translator) include() string {
	name, optional := t.expression(), t.take("if_exists")
	var pairs []string
	if t.take("with") {
		for len(pairs) == 0 || t.peek(1) == "=" {
			key := variable(t.name())
			t.expect("=")
			pairs = append(pairs, call("Named", quoted(key), t.expression()))
		}
	}
	return t.statement("Include", append([]string{name, fmt.Sprint(optional), fmt.Sprint(t.take("only"))}, pairs...)...)
}

func (t *translator) importMacros() string {
	args := []string{t.expression()}
	for len(args) == 1 || t.take(",") {
		name := t.name()
		alias := name
		if t.take("as") {
			alias = t.name()
		}
		args = append(args, quoted(name), quoted(alias))
	}
	return t.statement("Import", args...)
}

func (t *translator) firstOf() string {
	var out strings.Builder
	for keyword := "if"; keyword == "if" || len(t.words) > 0; keyword = "elif" {
		out.WriteString(tag(keyword, t.located("PrintIfTrue", t.expression())))
	}
	return out.String() + tag("endif")
}

func (t *translator) syntaxMark(name string) string {
	switch name {
	case "openblock":
		return "{%"
	case "closeblock":
		return "%}"
	case "openvariable":
		return "{{"
	case "closevariable":
		return "}}"
	case "openbrace":
		return "{"
	case "closebrace":
		return "}"
	case "opencomment":
		return "{#"
	case "closecomment":
		return "#}"
	}
	return t.failf("templatetag has no %q", name)
}
