package file_test

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

var update = flag.Bool("update", false, "rewrite the scripts' answers") //nolint:gochecknoglobals // a flag must exist before the tests start

// TestScripts plays the transcripts in testdata. Each command is followed by its
// answer, indented:
//
//	put NAME "TEXT"    write a file
//	show NAME...       list files and folders with their modes and contents
//	pillar ARGS        set the pillar
//	state FUN ARGS     run a state in test mode, which must touch nothing; then for
//	                   real; then again, which is shown unless it changes nothing
//	call FUN ARGS      call a module
//
// For ARGS, see [lab.parse].
func TestScripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txtar")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			script, err := txtar.ParseFile(path)
			require.NoError(t, err)
			l := newLab(t)
			for _, f := range script.Files {
				l.put(f.Name, string(f.Data))
			}
			got := l.play(string(script.Comment))
			if *update {
				script.Comment = []byte(got)
				require.NoError(t, os.WriteFile(path, txtar.Format(script), 0o644))
			}
			assert.Equal(t, string(script.Comment), got)
		})
	}
}

func (l *lab) play(script string) string {
	var out strings.Builder
	for line := range strings.Lines(script) {
		if strings.HasPrefix(line, " ") {
			continue
		}
		out.WriteString(line)
		for _, answer := range l.obey(strings.TrimSpace(line)) {
			out.WriteString("    " + strings.ReplaceAll(answer, l.root, "@") + "\n")
		}
	}
	return out.String()
}

func (l *lab) obey(line string) []string {
	verb, rest, _ := strings.Cut(line, " ")
	name, args, _ := strings.Cut(rest, " ")
	switch verb {
	case "put":
		text, err := strconv.Unquote(args)
		require.NoError(l.tb, err, line)
		l.put(name, text)
	case "show":
		return l.show(strings.Fields(rest)...)
	case "pillar":
		l.Pillar = l.parse(rest)
	case "state":
		return l.converge(name, args)
	case "call":
		result := l.call(orchestrate.Module, name, l.parse(args))
		if result.Verdict != orchestrate.OK {
			return []string{spell(result)}
		}
		return []string{string(value.JSON(result.Value))}
	default:
		require.Contains(l.tb, []string{"", "#"}, verb, line)
	}
	return nil
}

func (l *lab) converge(fun, args string) []string {
	before := l.show(".")
	l.Test = true
	preview := spell(l.state(fun, args))
	l.Test = false
	require.Equal(l.tb, before, l.show("."), "test mode changed something: %s %s", fun, args)

	first := spell(l.state(fun, args))
	var answers []string
	if preview != first && preview != strings.Replace(first, "ok", "would", 1) {
		answers = append(answers, "test: "+preview)
	}
	answers = append(answers, first)
	if again := spell(l.state(fun, args)); again != "ok {}" && (again != first || strings.HasPrefix(first, "ok")) {
		answers = append(answers, "again: "+again)
	}
	return answers
}

func spell(r orchestrate.Result) string {
	switch {
	case r.Verdict == orchestrate.OK:
		return "ok " + r.Changes.String()
	case r.Verdict == orchestrate.WouldChange:
		return "would " + r.Changes.String()
	case r.Changes.Len() > 0:
		return fmt.Sprintf("failed %s %q", r.Changes, r.Comment)
	}
	return fmt.Sprintf("failed %q", r.Comment)
}

func (l *lab) show(names ...string) []string {
	var lines []string
	for _, name := range names {
		require.NoError(l.tb, filepath.Walk(filepath.Join(l.root, name), func(path string, info fs.FileInfo, err error) error {
			name := strings.TrimPrefix(path, l.root+"/")
			switch {
			case err != nil:
				lines = append(lines, name+" is missing")
			case info.IsDir():
				lines = append(lines, fmt.Sprintf("%s %s", name, info.Mode()))
			case info.Mode().IsRegular():
				lines = append(lines, fmt.Sprintf("%s %s %q", name, info.Mode(), l.get(name)))
			default:
				target, err := os.Readlink(path)
				lines = append(lines, name+" -> "+target)
				return err
			}
			return nil
		}))
	}
	return lines
}
