package shadow

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/natron/natron/internal/atomicfile"
	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/ids"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

const (
	// stillOn is the file's content until shadow mode ends. Then it has the time.
	stillOn = "on"
	// refusal is the function that takes a step's place. No file can name it.
	refusal = "from shadow mode"
	tooOld  = "this run is from the time of shadow mode, whose work was Salt's to do; natron does not do it again"
)

// Past is the moment at which shadow mode ended, as a job id, or "" if there was none. What
// was waiting at that moment must not come to life, as Salt's reactor has done it already.
type Past string

// Remember notes in a file whether shadow mode is on, and returns when it ended.
func Remember(file string, on bool, now time.Time) (Past, error) {
	if on {
		return "", atomicfile.Write(file, []byte(stillOn+"\n"), 0o600)
	}
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if noted := strings.TrimSpace(string(text)); err != nil || noted != stillOn {
		return Past(noted), err
	}
	ended := ids.Clock(now.UnixMicro()).Job()
	return Past(ended), atomicfile.Write(file, []byte(ended+"\n"), 0o600)
}

// Holds reports whether a run or a job was begun by then.
func (p Past) Holds(id string) bool { return id < string(p) }

// Task has a step fail if its run, or the event behind that, is from then.
func (p Past) Task(t orchestrate.Task) orchestrate.Task {
	data, _ := t.Context.Event.Get("data").(value.Map)
	stamp, stamped := data.Get("_stamp").(value.String)
	if p.Holds(t.Context.Run) || stamped && p.Holds(strings.NewReplacer("-", "", "T", "", ":", "", ".", "").Replace(stamp.Text())) {
		t.Step = orchestrate.Step{Kind: t.Step.Kind, ID: t.Step.ID, Name: t.Step.Name, SLS: t.Step.SLS, Fun: refusal}
		t.Mode, t.Changed, t.Wake = orchestrate.ModeNormal, nil, nil
	}
	return t
}

// Withhold answers for the minions of a job that a [Past] holds, such as its next batch.
func Withhold(ctx context.Context, engine Engine, d core.Dispatch) error {
	answer := orchestrate.Answer{Status: orchestrate.MinionNotAttempted, Reason: tooOld}
	if d.Again {
		answer.Status = orchestrate.MinionUnknown // it may be from before shadow mode, too
	}
	return tell(ctx, engine, d, answer)
}

// Names lists nothing.
func (Past) Names(orchestrate.Kind) []string { return nil }

// Lookup finds the function that [Past.Task] puts in.
func (Past) Lookup(kind orchestrate.Kind, name string) (orchestrate.Function, bool) {
	if name != refusal {
		return orchestrate.Function{}, false
	}
	return orchestrate.Define(orchestrate.About{Kind: kind, Name: name}, func(context.Context, *orchestrate.Call, arguments) (orchestrate.Result, error) {
		return orchestrate.Failf(tooOld), nil
	}), true
}
