// Package output prints values in the formats of Salt's --out, and lists as tables.
//
// Secrets are always masked. Text cannot drive the terminal: see [Escape] and
// [EscapeJSON].
package output

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/value"
)

// Format is a way to print a value.
type Format string

// The formats are Salt's.
const (
	Highstate Format = "highstate" // the results of states, by host
	JSON      Format = "json"
	Key       Format = "key" // minions' keys, by status
	Nested    Format = "nested"
	Quiet     Format = "quiet"
	Raw       Format = "raw" // as Python prints it
	Txt       Format = "txt" // each line after its key
	YAML      Format = "yaml"
)

// ParseFormat reads the value of --out.
func ParseFormat(name string) (Format, error) {
	formats := []Format{Highstate, JSON, Key, Nested, Quiet, Raw, Txt, YAML}
	if !slices.Contains(formats, Format(name)) {
		return "", fmt.Errorf("unknown output format %q; use one of %s", name, list(formats))
	}
	return Format(name), nil
}

func list[S ~string](names []S) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = string(name)
	}
	return strings.Join(texts, ", ")
}

// Printer prints values. The zero Printer prints them as [Nested], without colour.
type Printer struct {
	Format Format
	Color  bool
	// StateOutput says which states [Highstate] prints on one line.
	StateOutput StateOutput
	// HideUnchanged leaves out states that succeed and change nothing: `state_verbose: False`.
	HideUnchanged bool
}

// Print writes v in one write.
func (p Printer) Print(w io.Writer, v value.Value) error {
	page := &page{Printer: p}
	switch p.Format {
	case Quiet:
	case JSON:
		var out bytes.Buffer
		if err := json.Indent(&out, EscapeJSON(value.JSON(v)), "", "    "); err != nil {
			return err
		}
		page.line(out.String())
	case YAML:
		masked := value.MapStrings(v, func(s value.String) value.String { return value.Str(s.String()) })
		page.WriteString(saltyaml.Dump(masked, saltyaml.DumpOptions{SortKeys: true, ASCII: bytes.ContainsFunc(value.JSON(v), unruly)}).Text())
	case Raw:
		page.line(strings.Join(lines(v), "\n"))
	case Txt:
		page.txt(v)
	case Key:
		page.keys(v)
	case Highstate:
		page.highstate(v, 1)
	case Nested, "":
		page.nested(v, 0, "")
	default:
		_, err := ParseFormat(string(p.Format))
		return err
	}
	return page.flush(w)
}

// page collects what one call prints.
type page struct {
	Printer
	strings.Builder
}

func (p *page) line(parts ...string) {
	for _, part := range parts {
		p.WriteString(part)
	}
	p.WriteByte('\n')
}

func (p *page) flush(w io.Writer) error {
	if p.Len() == 0 {
		return nil
	}
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *page) txt(v value.Value) {
	m, ok := v.(value.Map)
	if !ok {
		p.line(strings.Join(lines(v), "\n"))
		return
	}
	for k, item := range m.All() {
		for _, line := range lines(item) {
			p.line(word(k), ": ", line)
		}
	}
}

func (p *page) nested(v value.Value, indent int, prefix string) {
	margin := strings.Repeat(" ", indent)
	switch v := v.(type) {
	case value.String:
		for _, line := range lines(v) {
			p.line(margin, p.paint(Green, prefix+line))
			prefix = strings.Repeat(" ", len(prefix))
		}
	case value.List:
		for _, item := range v.All() {
			switch item.(type) {
			case value.Map:
				p.line(margin, p.paint(Green, "|_"))
				p.nested(item, indent+2, "")
			case value.List:
				p.line(margin, p.paint(Green, "|_"))
				p.nested(item, indent+2, "- ")
			default:
				p.nested(item, indent, "- ")
			}
		}
	case value.Map:
		if indent > 0 {
			p.line(margin, p.paint(Cyan, rule))
		}
		for _, e := range pyfmt.Entries(v, true) {
			p.line(margin, p.paint(Cyan, prefix+word(e.Key)), ":")
			p.nested(e.Value, indent+4, "")
		}
	default:
		p.line(margin, p.paint(Yellow.bright(), prefix+word(v)))
	}
}

const rule = "----------"
