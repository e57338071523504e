package output

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/natron/natron/value"
)

// PrintHost writes the line that comes before a host's states. With
// [Printer.PrintState] and [Printer.PrintSummary] it prints the [Highstate] format
// piece by piece, whatever the Printer's own format.
func (p Printer) PrintHost(w io.Writer, host string) error {
	_, err := io.WriteString(w, p.paint(Green, Escape(host)+":")+"\n")
	return err
}

// PrintState writes one finished state. Its key is Salt's: module_|-id_|-name_|-function.
func (p Printer) PrintState(w io.Writer, key string, result value.Map) error {
	page := &page{Printer: p}
	page.state(p.readState(value.Str(key), result, 1))
	return page.flush(w)
}

// PrintSummary writes the totals of a host's results, which are by key.
func (p Printer) PrintSummary(w io.Writer, host string, results value.Map) error {
	page := &page{Printer: p}
	page.summary(Escape(host), p.readStates(results, 1))
	return page.flush(w)
}

// highstate prints a map of hosts, which a runner may have wrapped. The depth
// counts orchestrations within orchestrations, from 1.
func (p *page) highstate(v value.Value, depth int) {
	hosts, ok := v.(value.Map)
	if !ok {
		p.nested(v, 0, "")
		return
	}
	for _, wrapper := range []string{"return", "data"} {
		if inner, ok := hosts.Get(wrapper).(value.Map); ok && !areStates(inner) {
			hosts = inner
		}
	}
	if _, ok := hosts.Get("retcode").(value.Int); ok {
		hosts = hosts.Without("retcode", "outputter")
	}
	for host, data := range hosts.All() {
		p.host(host, data, depth)
	}
}

func areStates(m value.Map) bool {
	for _, v := range m.All() {
		if result, ok := v.(value.Map); !ok || !result.Has("result") {
			return false
		}
	}
	return true
}

// host reports whether anything changed.
func (p *page) host(host, data value.Value, depth int) bool {
	name := word(host)
	switch data := data.(type) {
	case value.List:
		p.compileErrors(name, data)
		return false
	case value.Map:
		if areStates(data) {
			return p.states(name, p.readStates(data, depth))
		}
		p.nested(value.NewMap(value.F(name, data)), 0, "")
	default:
		p.line(p.paint(Cyan, name+":"))
		for _, line := range lines(data) {
			p.line(p.paint(Green, "    "+line))
		}
	}
	return true
}

func (p *page) compileErrors(host string, errs value.List) {
	color := Red.bright()
	p.line(p.paint(color, host+":"))
	p.line("    ", p.paint(color, "Data failed to compile:"))
	for _, err := range errs.All() {
		p.line(p.paint(color, rule+"\n    "+hang(lines(err), 4)))
	}
}

func (p *page) states(host string, states []state) bool {
	color := Green
	for _, s := range states {
		if !s.succeeded() && color != Red {
			color = s.color()
		}
	}
	p.line(p.paint(color, host+":"))
	for _, s := range states {
		p.state(s)
	}
	p.summary(host, states)
	return slices.ContainsFunc(states, func(s state) bool { return s.changed })
}

func (p Printer) readStates(results value.Map, depth int) []state {
	states := make([]state, 0, results.Len())
	for key, v := range results.All() {
		result, _ := v.(value.Map)
		states = append(states, p.readState(key, result, depth))
	}
	slices.SortStableFunc(states, func(a, b state) int { return cmp.Compare(a.number("__run_num__"), b.number("__run_num__")) })
	return states
}

type totals struct {
	succeeded, failed, pending, changed, warned int
	// Of the steps that ran in parallel only the longest counts. Both are in milliseconds.
	serial, parallel float64
}

func total(states []state) (t totals) {
	for _, s := range states {
		switch {
		case s.succeeded():
			t.succeeded++
		case s.failed():
			t.failed++
		default:
			t.pending++
		}
		if s.changed {
			t.changed++
		}
		if len(s.warnings()) > 0 {
			t.warned++
		}
		if s.Has("__parallel__") {
			t.parallel = max(t.parallel, s.number("duration"))
		} else {
			t.serial += s.number("duration")
		}
	}
	return t
}

func (p *page) summary(host string, states []state) {
	t := total(states)
	width := len("Succeeded: ")
	if len(states) > 0 {
		width += len(strconv.Itoa(max(t.succeeded, t.failed, t.pending, t.warned)))
	}
	dashes := strings.Repeat("-", width)
	count := func(label string, n int) string { return fmt.Sprintf("%s: %*d", label, max(width-len(label)-2, 0), n) }

	p.line(p.paint(Cyan, "\nSummary for "+host+"\n"+dashes))
	p.line(p.paint(Green, count("Succeeded", t.succeeded+t.pending)), p.remarks(t))
	if t.failed > 0 {
		p.line(p.paint(Red, count("Failed", t.failed)))
	} else {
		p.line(p.paint(Cyan, count("Failed", 0)))
	}
	if t.warned > 0 {
		p.line(p.paint(Red.bright(), count("Warnings", t.warned)))
	}
	p.line(p.paint(Cyan, fmt.Sprintf("%s\nTotal states run: %*d", dashes, width-7, len(states))))
	elapsed, unit := t.serial+t.parallel, "ms"
	if elapsed > 999 {
		elapsed, unit = elapsed/1000, "s"
	}
	p.line(p.paint(Cyan, fmt.Sprintf("Total run time: %*.3f %s", width-5, elapsed, unit)))
}

func (p *page) remarks(t totals) string {
	var remarks []string
	if t.pending > 0 {
		remarks = append(remarks, p.paint(Yellow.bright(), fmt.Sprintf("unchanged=%d", t.pending)))
	}
	if t.changed > 0 {
		remarks = append(remarks, p.paint(Green, fmt.Sprintf("changed=%d", t.changed)))
	}
	if len(remarks) == 0 {
		return ""
	}
	return " (" + strings.Join(remarks, ", ") + ")"
}
