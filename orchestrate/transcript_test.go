package orchestrate_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

var update = flag.Bool("update", false, "rewrite the transcripts") //nolint:gochecknoglobals // a flag must exist before the tests start

// TestTranscripts plays the stories in testdata. Each has an SLS file, and a
// transcript of inputs with the effects that follow:
//
//	> start [test]      a new run, told to proceed
//	> begin STEP        likewise wake, repeat, cancel and proceed
//	> return STEP HOW   HOW is ok, changed, failed, would or await
//	> run STEP HOW      begin, then return
//	> crash N           rebuild the run without its last N effects
func TestTranscripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txtar")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			require.NoError(t, err)
			call := newCall(nil)
			s := story{t: t, context: call.Context, plan: compile(t, call, string(archive.Files[0].Data))}
			want := string(archive.Files[1].Data)
			for line := range strings.Lines(want) {
				if command, ok := strings.CutPrefix(line, "> "); ok {
					s.out.WriteString(line)
					s.play(append(strings.Fields(command), "", ""))
				} else if !strings.HasPrefix(line, "  ") {
					s.out.WriteString(line)
				}
			}
			if *update {
				archive.Files[1].Data = []byte(s.out.String())
				require.NoError(t, os.WriteFile(path, txtar.Format(archive), 0o644))
				return
			}
			assert.Equal(t, want, s.out.String())
		})
	}
}

type story struct {
	t       *testing.T
	context orchestrate.Context
	plan    *orchestrate.Plan
	run     *orchestrate.Run
	journal []orchestrate.Effect
	out     strings.Builder
}

func (s *story) play(words []string) {
	kinds := map[string]orchestrate.InputKind{
		"proceed": orchestrate.Proceed, "begin": orchestrate.Begin, "return": orchestrate.Returned,
		"wake": orchestrate.Woken, "repeat": orchestrate.Repeat, "cancel": orchestrate.Cancel,
	}
	switch verb := words[0]; verb {
	case "start":
		s.context.Test = words[1] == "test"
		s.run, s.journal = orchestrate.NewRun(s.context, s.plan), nil
		s.advance(orchestrate.Input{})
	case "run":
		s.play([]string{"begin", words[1], ""})
		s.play([]string{"return", words[1], words[2]})
	case "crash":
		var lost int
		_, err := fmt.Sscan(words[1], &lost)
		require.NoError(s.t, err)
		s.journal = s.journal[:len(s.journal)-lost]
		s.run = rebuild(s.t, s.context, s.plan, s.journal)
		fmt.Fprintf(&s.out, "  the run is %s\n", s.run.Status())
	default:
		require.Contains(s.t, kinds, verb)
		step := slices.IndexFunc(s.plan.Steps, func(step orchestrate.Step) bool { return label(step) == words[1] })
		s.advance(orchestrate.Input{Kind: kinds[verb], Step: step, Result: outcome(words[2]), Wake: &orchestrate.Wake{Memo: value.Str("memo")}})
	}
}

func outcome(how string) orchestrate.Result {
	switch how {
	case "changed":
		return changed()
	case "failed":
		return orchestrate.Failf("it broke")
	case "would":
		return orchestrate.Result{Verdict: orchestrate.WouldChange, Changes: changed().Changes}
	case "await":
		return orchestrate.Result{Await: &orchestrate.Await{}}
	}
	return orchestrate.Result{}
}

func label(step orchestrate.Step) string {
	if step.Mode == orchestrate.ModeProbe {
		return step.ID + "?"
	}
	return step.ID
}

func (s *story) advance(in orchestrate.Input) {
	effects := s.run.Advance(epoch(), in)
	s.journal = append(s.journal, effects...)
	if len(effects) == 0 {
		fmt.Fprintf(&s.out, "  nothing; the run is %s\n", s.run.Status())
	}
	for _, e := range effects {
		fmt.Fprintf(&s.out, "  %s\n", s.describe(e))
	}
}

func (s *story) describe(e orchestrate.Effect) string {
	if e.Kind == orchestrate.Ended {
		return "the run has ended: " + string(e.Status)
	}
	name := label(s.plan.Steps[e.Step])
	switch e.Kind {
	case orchestrate.Ready:
		return "ready " + name
	case orchestrate.Started:
		return "started " + name + describeTask(s.run.Task(e.Step))
	case orchestrate.Waiting:
		return fmt.Sprintf("waiting %s, timer %s; the run is %s", name, e.Result.Await.For, s.run.Status())
	case orchestrate.Finished:
		return fmt.Sprintf("finished %s #%d: %s", name, s.run.Step(e.Step).Number, describeResult(*e.Result))
	}
	if e.Status != "" {
		return "noted that the run is " + string(e.Status)
	}
	return fmt.Sprintf("noted %s: %s", name, describeResult(*e.Result))
}

func describeTask(task orchestrate.Task) (text string) {
	if task.Context.Test {
		text += ", dry"
	}
	if len(task.Changed) > 0 {
		text += fmt.Sprintf(", set off by %q", task.Changed)
	}
	if task.Wake != nil {
		text += ", woken"
	}
	return text
}

func describeResult(r orchestrate.Result) string {
	text := []string{"ok", "failed", "would change"}[r.Verdict]
	if r.Comment.Len() > 0 {
		text += fmt.Sprintf(" %q", r.Comment)
	}
	return text
}
