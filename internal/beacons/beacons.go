// Package beacons watches a minion's machine, and sends events in Salt's shapes.
//
// Each beacon is polled by a goroutine of its own, so one that fails or hangs holds up
// no other.
package beacons

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

// Setting is the name of the setting, and of the key in pillar.
const Setting = "beacons"

const (
	usualInterval = time.Second
	minInterval   = 10 * time.Millisecond
)

// Beacon is one checked entry. It holds nothing open until it runs.
type Beacon struct {
	name     string
	sensor   sensor
	interval time.Duration
	enabled  bool
	once     bool
	yields   bool // to state runs
}

// A sensor reports what there is to say since it was last polled. One that holds
// something open is also an [io.Closer].
type sensor interface {
	poll(ctx context.Context, call CallFunc, report reportFunc) error
}

// reportFunc takes the end of an event's tag, and its data.
type reportFunc func(tag string, fields ...value.Field)

// Parse checks an entry.
func Parse(entry config.Entry) (*Beacon, error) {
	b := &Beacon{name: entry.Name, interval: usualInterval, enabled: true}
	if err := b.read(entry.Value); err != nil {
		return nil, entry.Fault(err)
	}
	return b, nil
}

func (b *Beacon) read(v value.Value) error {
	given, err := flatten(v)
	if err != nil {
		return err
	}
	kind := b.name
	common := coerce.Keys{
		"beacon_module": &kind, "interval": &b.interval, "enabled": &b.enabled,
		"run_once": &b.once, "disable_during_state_run": &b.yields,
	}
	own := given.Without(slices.Collect(maps.Keys(common))...)
	if err := common.Read(given.Without(keysOf(own)...)); err != nil {
		return err
	}
	if b.interval < minInterval {
		return fmt.Errorf("interval is %s, and must be at least %s", b.interval, minInterval)
	}
	if b.enabled {
		b.sensor, err = newSensor(kind, own)
	}
	return err
}

func newSensor(kind string, settings value.Map) (sensor, error) {
	makers := map[string]func(value.Map) (sensor, error){
		"diskusage": newDiskUsage, "inotify": newInotify, "load": newLoad, "log": newLog,
		"memusage": newMemUsage, "service": newServices, "status": newStatus,
	}
	if maker, ok := makers[kind]; ok {
		return maker(settings)
	}
	kinds := slices.Sorted(maps.Keys(makers))
	err := fmt.Errorf("unknown beacon %q%s; natron has %s", kind, suggest.Hint(kind, kinds), strings.Join(kinds, ", "))
	return nil, &config.Lack{Group: "Beacons", Name: kind, Closest: suggest.Nearest(kind, kinds), Err: err}
}

// flatten turns Salt's list of maps into the one map that it once was.
func flatten(v value.Value) (all value.Map, err error) {
	list, ok := v.(value.List)
	if !ok {
		list = value.NewList(v)
	}
	for _, item := range list.All() {
		m, ok := item.(value.Map)
		if !ok && item != nil {
			return all, fmt.Errorf("got %s, want a list of `- key: value`", value.JSON(item))
		}
		all = all.Merge(m)
	}
	return all, nil
}

func keysOf(m value.Map) (keys []string) {
	for key := range m.All() {
		keys = append(keys, fmt.Sprint(key))
	}
	return keys
}

// outside is text that whoever can write a file on the machine may have chosen.
func outside(text string) value.String {
	return value.MarkedStr(strings.ToValidUTF8(text, "\uFFFD"), value.Outside)
}
