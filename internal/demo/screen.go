package demo

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/output"
	"github.com/natron/natron/orchestrate"
)

const bold output.Color = "1"

// screen lays the demo out.
type screen struct {
	w       io.Writer
	printer output.Printer
}

type row = []output.Cell

// lines returns a row for each line of text.
func lines(margin, text string, color output.Color) []row {
	var rows []row
	for line := range strings.Lines(text) {
		if line = strings.TrimSuffix(line, "\n"); line != "" {
			line = margin + line
		}
		rows = append(rows, row{{Text: line, Color: color}})
	}
	return rows
}

// print writes blocks of rows, with their columns aligned.
func (s screen) print(blocks ...[]row) error {
	return s.printer.PrintTable(s.w, output.Table{Rows: slices.Concat(blocks...)})
}

func (s screen) opening() error {
	return s.print(
		lines("", "natron turns events into runs. A real master has just started, with", ""),
		lines("", "\none rule\n\n", bold), lines("  ", rule, output.Cyan),
		lines("", "\nand one runbook, deploy.sls\n\n", bold), lines("  ", runbook, output.Cyan),
	)
}

func (s screen) results(url string, results []result) error {
	if err := s.print(lines("", fmt.Sprintf("\n%d webhooks arrive at once, at %s", len(results), url), bold)); err != nil {
		return err
	}
	for _, r := range results {
		if err := s.print(lines("  ", "\n"+r.body(), output.Cyan)); err != nil {
			return err
		}
		if err := s.print(r.rows()); err != nil {
			return err
		}
	}
	return nil
}

func (r result) rows() []row {
	if r.run == nil {
		return []row{{{Text: "    no run"}, {Text: fmt.Sprintf("%s: %s", r.reaction.Outcome, r.reaction.Detail), Color: output.Yellow}}}
	}
	color := output.Green
	if r.run.Status != orchestrate.StatusSucceeded {
		color = output.Red
	}
	printed := row{{Text: "    output"}, {Text: r.printed(), Color: color}}
	if r.remark != "" {
		printed = append(printed, output.Cell{Text: "<- " + r.remark, Color: bold})
	}
	return []row{
		{{Text: "    run"}, {Text: r.run.ID + " " + string(r.run.Status)}},
		{{Text: "    pillar"}, {Text: r.run.Pillar.String()}},
		printed,
	}
}

func (s screen) closing(took time.Duration) error {
	return s.print(lines("", fmt.Sprintf(`
That took %d ms. Each event was on disk before it was answered, each run had
its own input (pillar), and the hostile text reached the shell only as data.`, took.Milliseconds()), ""))
}
