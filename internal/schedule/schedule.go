// Package schedule reads Salt's schedule setting. On a master an entry becomes a rule
// with a clock, and on a minion it keeps time by itself.
package schedule

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/sleep"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// Setting is the name of the setting, and of the key in pillar.
const Setting = "schedule"

// Job is one checked entry.
type Job struct {
	// Name is what its returns call it.
	Name string
	reactor.Call
	Metadata                       value.Map
	Enabled, RunOnStart, ReturnJob bool

	maxRunning int
	clock      clock
}

// Parse checks an entry. The id of the machine sets its splay apart from that of others.
func Parse(entry config.Entry, id string) (*Job, error) {
	j := &Job{Name: entry.Name, Enabled: true, ReturnJob: true, maxRunning: 1, clock: clock{seed: id + "/" + entry.Name}}
	if err := j.read(entry); err != nil {
		return nil, entry.Fault(err)
	}
	return j, nil
}

func (j *Job) read(entry config.Entry) error {
	if entry.Name == "skip_function" || entry.Name == "skip_during_range" || entry.Name == "splay" {
		return lacking(entry.Name, "natron does not support this for a whole schedule")
	}
	keys := j.clock.keys()
	keys["function"], keys["func"], keys["fun"] = j.readFunction, j.readFunction, j.readFunction
	keys["name"], keys["args"], keys["kwargs"], keys["metadata"] = &j.Name, &j.Args, &j.Kwargs, &j.Metadata
	keys["enabled"], keys["run_on_start"], keys["return_job"], keys["maxrunning"] = &j.Enabled, &j.RunOnStart, &j.ReturnJob, &j.maxRunning
	keys["jid_include"] = func(v value.Value) error { // Salt writes this into the schedules that it saves
		if !value.Truth(v) {
			return errors.New("natron keeps track of every job; remove this, and raise maxrunning if need be")
		}
		return nil
	}
	for _, key := range []string{
		"after", "until", "range", "skip_during_range", "skip_explicit", "skip_function", "run_explicit", "run_after_skip_range",
		"once_fmt", "returner", "return_config", "return_kwargs",
	} {
		keys[key] = func(value.Value) error { return lacking(key, "natron does not support this") }
	}
	switch err := keys.Read(entry.Value); {
	case err != nil:
		return err
	case j.Fun == "":
		return errors.New("it needs function, such as state.apply")
	case j.maxRunning < 1:
		return fmt.Errorf("maxrunning is %d, and must be at least 1", j.maxRunning)
	}
	return j.clock.check()
}

func lacking(key, message string) error {
	return &config.Lack{Group: "Keys of a schedule", Name: key, Err: errors.New(message)}
}

func (j *Job) readFunction(v value.Value) error {
	text, err := coerce.Text(v)
	if err == nil {
		j.Fun, err = guard.Function(text)
	}
	return err
}

// Rule returns the job as a master runs it.
func (j *Job) Rule() (reactor.Rule, error) {
	if !j.ReturnJob || j.Metadata.Len() > 0 {
		return reactor.Rule{}, errors.New("on a master every run is recorded as any other, so return_job and metadata are not supported")
	}
	return reactor.Rule{
		Name: j.Name, Runner: &j.Call, Cron: j.clock.String(), Next: j.clock.next,
		Controls: reactor.Controls{Limit: j.maxRunning, Overflow: reactor.Skip},
	}, nil
}

// Run calls do at each of the job's times until ctx ends, and then waits for those calls.
func (j *Job) Run(ctx context.Context, logger *slog.Logger, do func()) {
	if !j.Enabled {
		return
	}
	var wg sync.WaitGroup
	defer wg.Wait()
	running := make(chan struct{}, j.maxRunning)
	start := func() {
		select {
		case running <- struct{}{}:
			wg.Go(func() {
				do()
				<-running
			})
		default:
			logger.Info("a scheduled job is passed over, as it is still running", "schedule", j.Name, "maxrunning", j.maxRunning)
		}
	}
	if j.RunOnStart {
		start()
	}
	for due := j.clock.next(time.Now()); !due.IsZero() && sleepUntil(ctx, due); {
		start()
		// Times that were missed, as by a machine that slept, are not made up for.
		if due = j.clock.next(due); due.Before(time.Now()) {
			due = j.clock.next(time.Now())
		}
	}
}

// sleepUntil looks at the clock every minute, in case that has been set.
func sleepUntil(ctx context.Context, due time.Time) bool {
	for ctx.Err() == nil && time.Until(due) > 0 {
		sleep.For(ctx, min(time.Until(due), time.Minute))
	}
	return ctx.Err() == nil
}
