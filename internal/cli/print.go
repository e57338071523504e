package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/term"
	"mvdan.cc/sh/v3/syntax"

	"github.com/natron/natron/internal/output"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/value"
)

// forPeople reports whether a command is to lay out its own result, and not print it as data.
func (a *app) forPeople() bool { return a.format == "" || a.format == output.Highstate }

func (a *app) width() int { return columns(a.stdout) }

// columns returns the width of a terminal, or 0 if w is none.
func columns(w io.Writer) int {
	fd, ok := terminal(w)
	if !ok {
		return 0
	}
	width, _, _ := term.GetSize(fd) // a serial line has no size
	return cmp.Or(max(width, 0), 80)
}

func (a *app) printer() output.Printer {
	welcome := a.width() > 0 && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return output.Printer{Color: !a.noColor && (a.forceColor || welcome), StateOutput: a.stateOutput, HideUnchanged: a.hideUnchanged}
}

// print writes a result in the format of --out, or else in the usual one.
func (a *app) print(v value.Value, usual output.Format) error {
	p := a.printer()
	if p.Format = cmp.Or(a.format, usual); p.Format == output.JSON {
		return a.printJSON(v)
	}
	return p.Print(a.stdout, v)
}

// printData writes one of the API's answers in the format of --out.
func (a *app) printData(answer any) error {
	v, err := value.From(answer)
	if err != nil {
		return err
	}
	return a.print(v, output.Nested)
}

// printID writes the id of something new.
func (a *app) printID(id string) error {
	if a.forPeople() {
		return a.say("%s", id)
	}
	return a.print(value.NewMap(value.F("id", value.Str(id))), output.Nested)
}

func (a *app) printJSON(v value.Value) error {
	text := output.EscapeJSON(value.JSON(v))
	if a.indent >= 0 {
		var indented bytes.Buffer
		if err := json.Indent(&indented, text, "", strings.Repeat(" ", min(a.indent, 16))); err != nil {
			return err
		}
		text = indented.Bytes()
	}
	_, err := a.stdout.Write(append(text, '\n'))
	return err
}

// say writes lines to standard output.
func (a *app) say(format string, args ...any) error {
	return writeLines(a.stdout, "", fmt.Sprintf(format, args...))
}

// note writes lines to standard error.
func (a *app) note(format string, args ...any) {
	_ = writeLines(a.stderr, "", fmt.Sprintf(format, args...)) // there is nowhere left to say so
}

// section writes text, indented, below a heading.
func (a *app) section(heading, text string) error {
	if err := a.rows(nil, []output.Cell{{Text: heading + ":", Color: output.Cyan}}); err != nil {
		return err
	}
	return writeLines(a.stdout, "  ", strings.TrimRight(text, "\n"))
}

func (a *app) rows(rows ...[]output.Cell) error {
	return a.printer().PrintTable(a.stdout, output.Table{Rows: rows})
}

// field is a row with a label.
func field(label, text string) []output.Cell {
	return []output.Cell{{Text: label + ":", Color: output.Cyan}, {Text: text}}
}

// writeLines escapes whatever in the text could drive a terminal.
func writeLines(w io.Writer, margin, text string) error {
	var b strings.Builder
	for line := range strings.SplitSeq(text, "\n") {
		if line != "" {
			b.WriteString(margin + output.Escape(line))
		}
		b.WriteByte('\n')
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func asYAML(v value.Value) string { return saltyaml.Dump(v, saltyaml.DumpOptions{}).String() }

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

// spell returns a natron command that the reader can paste, with this one's settings.
func (a *app) spell(args ...string) string {
	if a.linked {
		args = append(args, "-c", a.dir("master"))
	} else if a.configDir != "" {
		args = append(args, "-c", a.configDir)
	}
	return shellWords(program()) + " " + shellWords(append(args, a.remote.words()...)...)
}

// program returns "natron" where a shell would find this binary by that name, and else its path.
func program() string {
	self, err := os.Executable()
	if err != nil || strings.Contains(self, "/go-build") { // what go run builds does not last
		return "natron"
	}
	found, _ := exec.LookPath("natron") // "" is no file
	ours, _ := os.Stat(self)
	if theirs, err := os.Stat(found); err == nil && os.SameFile(ours, theirs) {
		return "natron"
	}
	return self
}

func shellWords(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i], _ = syntax.Quote(word, syntax.LangBash) // fails only for NUL, which no argument holds
	}
	return strings.Join(quoted, " ")
}
