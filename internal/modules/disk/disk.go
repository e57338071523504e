// Package disk holds the functions that say how full the file systems are. They
// answer in the words of df, as in Salt, but ask the kernel.
package disk

import (
	"context"
	"fmt"
	"strconv"

	psdisk "github.com/shirou/gopsutil/v4/disk"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Functions returns the family.
func Functions() []orchestrate.Function {
	about := func(name, help string, unsupported ...string) orchestrate.About {
		return orchestrate.About{Kind: orchestrate.Module, Name: "disk." + name, Help: help, ReadOnly: true, Idempotent: true, Unsupported: unsupported}
	}
	return []orchestrate.Function{
		orchestrate.Define(about("usage", "Return the space of each mounted file system, in KiB.", "args"), usage),
		orchestrate.Define(about("inodeusage", "Return the inodes of each mounted file system.", "args"), inodeUsage),
		orchestrate.Define(about("percent", "Return how full each mounted file system is, or one of them."), percent),
	}
}

type mount struct {
	device string
	*psdisk.UsageStat
}

// each describes the file systems that have any space, by mount point. With
// only, it touches no other, as one on a dead server would hang.
func each(ctx context.Context, only string, describe func(mount) value.Value) (value.Map, error) {
	partitions, err := psdisk.PartitionsWithContext(ctx, true)
	var mounts value.MapBuilder
	for _, p := range partitions {
		if only != "" && p.Mountpoint != only || p.Fstype == "autofs" {
			continue
		}
		if stat, err := psdisk.UsageWithContext(ctx, p.Mountpoint); err == nil && stat.Total > 0 {
			mounts.Set(p.Mountpoint, describe(mount{p.Device, stat}))
		}
	}
	return mounts.Map(), err
}

func count(n uint64) value.Value { return value.Str(strconv.FormatUint(n, 10)) }

// share rounds up, as df does.
func share(used, free uint64) value.Value {
	total := used + free
	if total == 0 {
		return value.Str("-")
	}
	return value.Str(fmt.Sprintf("%d%%", (used*100+total-1)/total))
}

func (m mount) capacity() value.Value { return share(m.Used>>10, m.Free>>10) }

func usage(ctx context.Context, _ *orchestrate.Call, _ struct{}) (orchestrate.Result, error) {
	mounts, err := each(ctx, "", func(m mount) value.Value {
		return value.NewMap(
			value.F("filesystem", value.Str(m.device)),
			value.F("1K-blocks", count(m.Total>>10)),
			value.F("used", count(m.Used>>10)),
			value.F("available", count(m.Free>>10)),
			value.F("capacity", m.capacity()),
		)
	})
	return orchestrate.Return(mounts), err
}

func inodeUsage(ctx context.Context, _ *orchestrate.Call, _ struct{}) (orchestrate.Result, error) {
	mounts, err := each(ctx, "", func(m mount) value.Value {
		return value.NewMap(
			value.F("inodes", count(m.InodesTotal)),
			value.F("used", count(m.InodesUsed)),
			value.F("free", count(m.InodesFree)),
			value.F("use", share(m.InodesUsed, m.InodesFree)),
			value.F("filesystem", value.Str(m.device)),
		)
	})
	return orchestrate.Return(mounts), err
}

type percentArgs struct {
	Mount string `arg:"args" help:"a mount point; for one that does not exist the answer is an empty map"`
}

func percent(ctx context.Context, _ *orchestrate.Call, args percentArgs) (orchestrate.Result, error) {
	mounts, err := each(ctx, args.Mount, mount.capacity)
	if mounts.Has(args.Mount) {
		return orchestrate.Return(mounts.Get(args.Mount)), err
	}
	return orchestrate.Return(mounts), err
}
