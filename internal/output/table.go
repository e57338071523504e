package output

import (
	"io"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// Cell is one field of a table. Its text is escaped, but secrets must be masked already.
type Cell struct {
	Text  string
	Color Color
}

// Table is rows of cells under headings.
type Table struct {
	Headings []string
	Rows     [][]Cell
}

// PrintTable writes t with its columns aligned, whatever the Printer's own format.
func (p Printer) PrintTable(w io.Writer, t Table) error {
	var rows [][]Cell
	if len(t.Headings) > 0 {
		headings := make([]Cell, len(t.Headings))
		for i, heading := range t.Headings {
			headings[i].Text = heading
		}
		rows = append(rows, headings)
	}
	rows = append(rows, t.Rows...)

	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], columns(cell.shown()))
		}
	}
	page := &page{Printer: p}
	for _, row := range rows {
		gap := 0 // written only before a further cell, so that no line ends in spaces
		for i, cell := range row {
			text := cell.shown()
			if text != "" {
				page.WriteString(strings.Repeat(" ", gap) + p.paint(cell.Color, text))
				gap = 0
			}
			gap += widths[i] - columns(text) + 2
		}
		page.line()
	}
	return page.flush(w)
}

func (c Cell) shown() string { return strings.ReplaceAll(Escape(c.Text), "\t", `\t`) }

// columns returns how wide a terminal shows the text.
func columns(text string) int {
	n := 0
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}
