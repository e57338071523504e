// Package system has the modules that restart and stop a machine.
//
// All go through shutdown(8), which hands the request to init and returns, so the
// job can end and its return can leave while services are still being stopped.
package system

import (
	"context"
	"fmt"
	"runtime"
	"strings"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Functions returns the family.
func Functions(h host.Host) []orchestrate.Function {
	halt, off := "-H", "-P"
	if runtime.GOOS != "linux" {
		halt, off = "-h", "-p"
	}
	if runtime.GOOS == "darwin" {
		off = "-h"
	}
	about := host.Family{Name: "system"}
	return []orchestrate.Function{
		orchestrate.Define(about.Action("reboot", "Restart the machine."), shutdown(h, "-r")),
		orchestrate.Define(about.Action("shutdown", "Shut the machine down."), shutdown(h, off)),
		orchestrate.Define(about.Action("poweroff", "Shut the machine down, and cut its power."), shutdown(h, off)),
		orchestrate.Define(about.Action("halt", "Shut the machine down, and leave its power on."), shutdown(h, halt)),
	}
}

type timeArgs struct {
	AtTime value.String `arg:"at_time" help:"minutes from now, or a time of day such as '23:30'; by default now"`
}

var (
	minutes   = lazy.Regexp(`^\+?\d{1,6}$`)
	timeOfDay = lazy.Regexp(`^([01]?\d|2[0-3]):[0-5]\d$`)
)

func (a timeArgs) when() (string, error) {
	switch at := a.AtTime.Text(); {
	case at == "" || at == "0" || at == "now":
		return "now", nil
	case minutes().MatchString(at):
		return "+" + strings.TrimPrefix(at, "+"), nil
	case timeOfDay().MatchString(at):
		return at, nil
	}
	return "", fmt.Errorf("at_time: %q is neither a number of minutes nor a time such as 23:30", a.AtTime)
}

func shutdown(h host.Host, flag string) func(context.Context, *orchestrate.Call, timeArgs) (orchestrate.Result, error) {
	return func(ctx context.Context, call *orchestrate.Call, args timeArgs) (orchestrate.Result, error) {
		when, err := args.when()
		if err != nil {
			return orchestrate.Result{}, err
		}
		if call.Test {
			return orchestrate.Result{Verdict: orchestrate.WouldChange, Value: host.Text("Would run shutdown " + flag + " " + when)}, nil
		}
		out, err := h.Exec(ctx, proc.Command{Args: []string{"shutdown", flag, when}, MergeStderr: true})
		return host.Return(host.Text(strings.TrimSpace(out)), err)
	}
}
