package cmd

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/value"
)

// outcome is how a command ended, in Salt's terms.
type outcome struct {
	pid, code      int
	stdout, stderr value.String
	running        bool
	// timedOut is the time-out, if the command met it.
	timedOut time.Duration
	secrets  guard.Secrets
}

func (o options) outcome(r proc.Result, ok success, secrets guard.Secrets) outcome {
	out := outcome{pid: r.PID, code: r.Code, running: o.Background, secrets: secrets}
	switch {
	case r.TimedOut:
		out.code, out.timedOut = 1, o.Timeout
		if r.Stdout != "" && !strings.HasSuffix(r.Stdout, "\n") {
			r.Stdout += "\n"
		}
		r.Stdout += fmt.Sprintf("Timed out after %g seconds", o.Timeout.Seconds())
	case ok.covers(r):
		out.code = 0
	}
	shown := func(text string) value.String {
		if o.HideOutput {
			text = ""
		} else if o.Rstrip {
			text = strings.TrimRightFunc(text, unicode.IsSpace)
		}
		return secrets.Outside(text)
	}
	out.stdout, out.stderr = shown(r.Stdout), shown(r.Stderr)
	return out
}

// ending completes a sentence about the command.
func (o outcome) ending() string {
	switch {
	case o.running:
		return "was started in the background"
	case o.timedOut > 0:
		return "timed out after " + o.timedOut.String()
	case o.code < 0:
		return fmt.Sprintf("was ended by signal %d", -o.code)
	case o.code > 0:
		return fmt.Sprintf("exited with %d", o.code)
	}
	return "run"
}

// A view is the part of an outcome that a module returns.
type view func(outcome) value.Value

func (o outcome) out() value.Value     { return o.stdout }
func (o outcome) err() value.Value     { return o.stderr }
func (o outcome) all() value.Value     { return o.fields() }
func (o outcome) started() value.Value { return value.NewMap(value.F("pid", value.Int(o.pid))) }

func (o outcome) exit() value.Value {
	if o.running {
		return nil
	}
	return value.Int(o.code)
}

func (o outcome) fields() value.Map {
	return value.NewMap(value.F("pid", value.Int(o.pid)), value.F("retcode", o.exit()), value.F("stdout", o.stdout), value.F("stderr", o.stderr))
}
