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
		lines("", fmt.Sprintf("A real master and %d minions have just started, with one rule", len(machines())), bold),
		lines("  ", strings.TrimPrefix(rule, "reactor:"), output.Cyan),
		lines("", "\nand its runbook, deploy.sls\n\n", bold), lines("  ", runbook, output.Cyan),
	)
}

func (s screen) results(url string, results []result) error {
	rows := lines("", fmt.Sprintf("\n%d webhooks arrive at once, at %s\n\n", len(results), url), bold)
	for _, r := range results {
		outcome := r.outcome()
		outcome.Text = "    " + outcome.Text
		rows = append(rows, row{{Text: "  " + r.body(), Color: output.Cyan}}, row{outcome})
	}
	return s.print(rows)
}

func (r result) outcome() output.Cell {
	if r.run == nil {
		return output.Cell{Text: fmt.Sprintf("no run: %s", r.reaction.Outcome), Color: output.Yellow}
	}
	color := output.Green
	if r.run.Status != orchestrate.StatusSucceeded {
		color = output.Red
	}
	return output.Cell{Text: fmt.Sprintf("run %s, with the pillar %s", r.run.Status, r.run.Pillar), Color: color}
}

func (s screen) machines(found []machine) error {
	if err := s.print(lines("", "\nEach minion's shell wrote down the versions that it installed\n\n", bold)); err != nil {
		return err
	}
	rows := []row{{{}, {}, {Text: "blog.log", Color: bold}, {Text: "shop.log", Color: bold}}}
	for _, m := range found {
		cells := row{{}, {Text: m.id}, history(m.blog), history(m.shop)}
		if m.remark != "" {
			cells = append(cells, output.Cell{Text: "<- " + m.remark})
		}
		rows = append(rows, cells)
	}
	return s.print(rows)
}

func history(versions []string) output.Cell {
	cell := output.Cell{Text: strings.Join(versions, " > ")}
	switch {
	case versions[len(versions)-1] != versions[0]:
		cell.Color = output.Green
	case len(versions) > 1:
		cell.Color = output.Yellow
	}
	return cell
}

func (s screen) closing(took time.Duration) error {
	return s.print(lines("", fmt.Sprintf(`
That took %d ms. The runs kept their own input (pillar), the bad release was
stopped and undone, and the hostile text reached each shell only as data.`, took.Milliseconds()), ""))
}
