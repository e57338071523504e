package output

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/value"
)

// StateOutput says which states are printed on one line. The zero StateOutput is
// [Full]. With "_id" after its name, a mode shows each state's id in place of its name.
type StateOutput string

// The modes are Salt's.
const (
	Full    StateOutput = "full"    // none
	Changes StateOutput = "changes" // those that succeed and change nothing
	Mixed   StateOutput = "mixed"   // those that do not fail
	Terse   StateOutput = "terse"   // all
)

// ParseStateOutput reads the value of --state-output.
func ParseStateOutput(name string) (StateOutput, error) {
	modes := []StateOutput{Full, Changes, Mixed, Terse}
	parsed := StateOutput(strings.ToLower(name))
	if mode, _ := parsed.split(); !slices.Contains(modes, mode) {
		return "", fmt.Errorf("unknown state output %q; use one of %s, with or without _id", name, list(modes))
	}
	return parsed, nil
}

func (o StateOutput) split() (mode StateOutput, byID bool) {
	name, byID := strings.CutSuffix(string(o), "_id")
	return StateOutput(name), byID
}

// column is where the values of a state's fields start.
const column = 14

// state is a result in Salt's shape, with its key taken apart and its changes laid out.
type state struct {
	value.Map
	function, id, name string
	changes            string
	changed            bool
}

func (p Printer) readState(key value.Value, result value.Map, depth int) state {
	s := state{Map: result, id: word(key), name: word(key)}
	if parts := strings.Split(s.id, "_|-"); len(parts) >= 4 {
		last := len(parts) - 1
		s.function, s.id, s.name = parts[0]+"."+parts[last], parts[1], strings.Join(parts[2:last], "_|-")
	}
	if changes := result.Get("changes"); value.Truth(changes) {
		s.changes, s.changed = p.layOut(changes, s.orchestrates(), depth)
	}
	return s
}

func (s state) orchestrates() bool {
	return slices.Contains([]string{"state.orchestrate", "state.orch", "state.sls"}, word(s.Get("name")))
}

// layOut returns the text that follows "Changes:", and whether anything did change:
// the results of a salt.state step are there even if nothing did.
func (p Printer) layOut(changes value.Value, orchestration bool, depth int) (text string, changed bool) {
	inner := &page{Printer: p}
	m, _ := changes.(value.Map)
	hosts, hasHosts := m.Get("ret").(value.Map)
	switch {
	case hasHosts && value.Equal(m.Get("out"), value.Str("highstate")):
		for host, data := range hosts.All() {
			changed = inner.host(host, data, 1) || changed
		}
		return inner.indented(column), changed
	case orchestration:
		inner.highstate(changes, depth+1)
		return strings.Repeat(" ", column*depth) + inner.indented(column*depth), true
	}
	inner.nested(changes, column, "")
	return inner.indented(0), true
}

// indented returns the page's lines, each after a newline and a margin.
func (p *page) indented(margin int) string {
	return hang(strings.Split("\n"+strings.TrimSuffix(p.String(), "\n"), "\n"), margin)
}

// hang joins lines, with a margin before all but the first.
func hang(lines []string, margin int) string {
	return strings.Join(lines, "\n"+strings.Repeat(" ", margin))
}

func (s state) succeeded() bool { return value.Truth(s.Get("result")) }

func (s state) failed() bool { return s.Get("result") != nil && !s.succeeded() }

// number reads a field that may be text such as "1.5 ms". Anything else is 0.
func (s state) number(name string) float64 {
	n, _ := coerce.Float(value.Str(strings.TrimSuffix(word(s.Get(name)), " ms")))
	return n
}

func (s state) warnings() []string {
	var all []string
	texts, _ := coerce.Texts(s.Get("warnings"))
	for _, text := range texts {
		all = append(all, lines(text)...)
	}
	return all
}

func (s state) color() Color {
	switch {
	case s.failed():
		return Red
	case !s.succeeded():
		return Yellow.bright()
	case s.changed:
		return Cyan
	}
	return Green
}

func (p *page) state(s state) {
	mode, byID := p.StateOutput.split()
	if byID {
		s.name = s.id
	}
	switch idle := s.succeeded() && !s.changed; {
	case idle && p.HideUnchanged:
	case mode == Terse, mode == Mixed && !s.failed(), mode == Changes && idle:
		p.terse(s)
	default:
		p.full(s)
	}
}

func (p *page) terse(s state) {
	verdict := "Clean"
	switch {
	case s.failed():
		verdict = "Failed"
	case !s.succeeded():
		verdict = "Differs"
	case s.changed:
		verdict = "Changed"
	}
	text := fmt.Sprintf(" Name: %s - Function: %s - Result: %s", s.name, s.function, verdict)
	if s.Has("start_time") {
		text += fmt.Sprintf(" - Started: %s - Duration: %s ms", word(s.Get("start_time")), word(s.Get("duration")))
	}
	p.line(" ", p.paint(s.color(), text))
	p.warnings(s)
}

func (p *page) full(s state) {
	color := s.color()
	field := func(label, text string) { p.line("    ", p.paint(color, fmt.Sprintf("%8s: %s", label, text))) }
	p.line(p.paint(color, rule))
	field("ID", s.id)
	field("Function", s.function)
	if s.name != s.id {
		field("Name", s.name)
	}
	field("Result", word(s.Get("result")))
	comment := ""
	if v := s.Get("comment"); v != nil {
		comment = strings.TrimSpace(pyfmt.Str(v).String())
	}
	field("Comment", hang(splitLines(comment), column))
	if s.Has("start_time") {
		field("Started", word(s.Get("start_time")))
		field("Duration", word(s.Get("duration"))+" ms")
	}
	p.line(p.paint(color, "     Changes:   "+s.changes))
	p.warnings(s)
}

func (p *page) warnings(s state) {
	if warnings := s.warnings(); len(warnings) > 0 {
		p.line("   ", p.paint(Red.bright(), " Warnings: "+hang(warnings, column)))
	}
}
