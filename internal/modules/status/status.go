// Package status holds the functions that report on the running system.
package status

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/lestrrat-go/strftime"
	"github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/load"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Functions returns the family.
func Functions() []orchestrate.Function {
	about := func(name, help string) orchestrate.About {
		return orchestrate.About{Kind: orchestrate.Module, Name: "status." + name, Help: help, ReadOnly: true, Idempotent: true}
	}
	return []orchestrate.Function{
		orchestrate.Define(about("time", "Return the local time."), now),
		orchestrate.Define(about("uptime", "Return how long the system has been up."), uptime),
		orchestrate.Define(about("loadavg", "Return the load averages."), loadavg),
		orchestrate.Define(about("nproc", "Return the number of processors that can be used."), nproc),
		orchestrate.Define(about("meminfo", "Return the kernel's figures on memory. Linux only."), fromProc("meminfo", meminfo)),
		orchestrate.Define(about("vmstats", "Return the kernel's counters on virtual memory. Linux only."), fromProc("vmstat", vmstats)),
		orchestrate.Define(about("version", "Return the kernel's version. Linux only."), fromProc("version", version)),
	}
}

type timeArgs struct {
	Format value.String `arg:"format" default:"%A, %d. %B %Y %I:%M%p" help:"as for strftime"`
}

func now(_ context.Context, call *orchestrate.Call, args timeArgs) (orchestrate.Result, error) {
	text, err := strftime.Format(args.Format.Text(), call.Host.Now().Local(), strftime.WithUnixSeconds('s'), strftime.WithMicroseconds('f'))
	return orchestrate.Return(value.MarkedStr(text, args.Format.Marks()&(value.Outside|value.Secret))), err
}

func uptime(ctx context.Context, call *orchestrate.Call, _ struct{}) (orchestrate.Result, error) {
	const minute, hour, day = 60, 3600, 86400
	seconds, err := host.UptimeWithContext(ctx)
	users, _ := host.UsersWithContext(ctx) // a container has no record of logins
	boot := call.Host.Now().Add(-time.Duration(seconds) * time.Second).UTC()
	return orchestrate.Return(value.NewMap(
		value.F("seconds", value.Int(seconds)),
		value.F("since_iso", value.Str(boot.Format(pyfmt.ISOTime))),
		value.F("since_t", value.Int(boot.Unix())),
		value.F("days", value.Int(seconds/day)),
		value.F("time", value.Str(fmt.Sprintf("%d:%d", seconds%day/hour, seconds%hour/minute))),
		value.F("users", value.Int(len(users))),
	)), err
}

func loadavg(ctx context.Context, _ *orchestrate.Call, _ struct{}) (orchestrate.Result, error) {
	avg, err := load.AvgWithContext(ctx)
	if err != nil {
		return orchestrate.Result{}, err
	}
	return orchestrate.Return(value.NewMap(
		value.F("1-min", value.Float(avg.Load1)),
		value.F("5-min", value.Float(avg.Load5)),
		value.F("15-min", value.Float(avg.Load15)),
	)), nil
}

func nproc(context.Context, *orchestrate.Call, struct{}) (orchestrate.Result, error) {
	return orchestrate.Return(value.Int(runtime.NumCPU())), nil
}

func fromProc(file string, parse func(string) value.Value) func(context.Context, *orchestrate.Call, struct{}) (orchestrate.Result, error) {
	return func(context.Context, *orchestrate.Call, struct{}) (orchestrate.Result, error) {
		text, err := os.ReadFile("/proc/" + file)
		if err != nil {
			return orchestrate.Result{}, fmt.Errorf("this needs Linux: %w", err)
		}
		return orchestrate.Return(parse(string(text))), nil
	}
}

func meminfo(text string) value.Value {
	var figures value.MapBuilder
	for line := range strings.Lines(text) {
		name, rest, _ := strings.Cut(line, ":")
		amount, unit, hasUnit := strings.Cut(strings.TrimSpace(rest), " ")
		figure := value.NewMap(value.F("value", value.Str(amount)))
		if hasUnit {
			figure = figure.With("unit", value.Str(unit))
		}
		figures.Set(name, figure)
	}
	return figures.Map()
}

func vmstats(text string) value.Value {
	var counters value.MapBuilder
	for line := range strings.Lines(text) {
		name, amount, _ := strings.Cut(strings.TrimSpace(line), " ")
		if n, err := strconv.ParseInt(amount, 10, 64); err == nil {
			counters.Set(name, value.Int(n))
		}
	}
	return counters.Map()
}

func version(text string) value.Value { return value.Str(strings.TrimSpace(text)) }
