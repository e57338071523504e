package beacons

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/regex"
	"github.com/natron/natron/value"
)

func readPercent(v value.Value) (float64, error) {
	text, _ := coerce.Text(v)
	n, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text.Text(), "%")), 64)
	if err != nil || !(n >= 0 && n <= 100) {
		return 0, fmt.Errorf("got %s, want a share from 0%% to 100%%", value.JSON(v))
	}
	return n, nil
}

// percent has one decimal, as Salt's figures do.
func percent(part, whole uint64) float64 {
	return math.Round(1000*float64(part)/float64(max(whole, 1))) / 10
}

type memUsage struct{ limit float64 }

func newMemUsage(settings value.Map) (sensor, error) {
	var m memUsage
	err := coerce.Keys{"percent": func(v value.Value) (err error) {
		m.limit, err = readPercent(v)
		return err
	}}.Read(settings)
	if err == nil && settings.Get("percent") == nil {
		err = errors.New("it needs percent, such as `- percent: 90%`")
	}
	return m, err
}

func (m memUsage) poll(ctx context.Context, _ CallFunc, report reportFunc) error {
	memory, err := mem.VirtualMemoryWithContext(ctx)
	if err != nil {
		return err
	}
	if used := percent(memory.Total-min(memory.Available, memory.Total), memory.Total); used >= m.limit {
		report("", value.F("memusage", value.Float(used)))
	}
	return nil
}

type diskUsage []mountLimit

type mountLimit struct {
	name   string
	mounts pattern
	limit  float64
}

func newDiskUsage(settings value.Map) (sensor, error) {
	if settings.Len() == 0 {
		return nil, errors.New("it needs a mount point, such as `- /: 90%`")
	}
	var d diskUsage
	err := coerce.EachKey(settings, func(name string, v value.Value) error {
		limit, err := readPercent(v)
		if err != nil {
			return err
		}
		mounts, err := compile(strings.TrimSuffix(name, "$") + "$")
		d = append(d, mountLimit{name, mounts, limit})
		return err
	})
	return d, err
}

func (d diskUsage) poll(ctx context.Context, _ CallFunc, report reportFunc) error {
	partitions, err := disk.PartitionsWithContext(ctx, true)
	errs := []error{err}
	for _, m := range d {
		errs = append(errs, m.check(ctx, partitions, report))
	}
	return errors.Join(errs...)
}

func (m mountLimit) check(ctx context.Context, partitions []disk.PartitionStat, report reportFunc) error {
	var errs []error
	seen := map[string]bool{} // mounts can lie on top of each other
	for _, p := range partitions {
		if found, err := m.mounts.find((*regex.Regexp).Match, p.Mountpoint); !found || seen[p.Mountpoint] {
			errs = append(errs, err)
			continue
		}
		seen[p.Mountpoint] = true
		if usage, err := disk.UsageWithContext(ctx, p.Mountpoint); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", p.Mountpoint, err))
		} else if used := percent(usage.Used, usage.Used+usage.Free); used >= m.limit {
			report("", value.F("diskusage", value.Float(used)), value.F("mount", outside(p.Mountpoint)))
		}
	}
	if len(seen) == 0 {
		errs = append(errs, fmt.Errorf("no mount point matches %s", m.name))
	}
	return errors.Join(errs...)
}
