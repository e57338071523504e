package beacons

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/coerce"
	statusmodule "github.com/natron/natron/internal/modules/status"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

type status []figure

// figure is a function of the status module, and the keys that are wanted of it.
type figure struct {
	name string
	keys []string // nil for all
}

func newStatus(settings value.Map) (sensor, error) {
	if settings.Len() == 0 {
		usual := status{{name: "loadavg"}, {name: "time"}}
		if runtime.GOOS == "linux" {
			usual = append(usual, figure{name: "meminfo"}, figure{name: "vmstats"})
		}
		return usual, nil
	}
	var names []string
	for _, f := range statusmodule.Functions() {
		names = append(names, strings.TrimPrefix(f.Name, "status."))
	}
	var s status
	err := coerce.EachKey(settings, func(name string, v value.Value) error {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no status.%s%s; natron has %s", name, suggest.Hint(name, names), strings.Join(names, ", "))
		}
		keys, err := coerce.Strings(v)
		if slices.Contains(keys, "all") {
			keys = nil
		}
		s = append(s, figure{name, keys})
		return err
	})
	return s, err
}

func (s status) poll(ctx context.Context, call CallFunc, report reportFunc) error {
	var data value.MapBuilder
	for _, f := range s {
		v, err := call(ctx, "status."+f.name)
		if err == nil && f.keys != nil {
			v, err = f.pick(v)
		}
		if err != nil {
			return err
		}
		data.Set(f.name, v)
	}
	report(time.Now().UTC().Format(pyfmt.ISOTime), value.F("data", data.Map()))
	return nil
}

func (f figure) pick(v value.Value) (value.Value, error) {
	all, _ := v.(value.Map)
	var picked value.MapBuilder
	for _, key := range f.keys {
		if !all.Has(key) {
			return nil, fmt.Errorf("status.%s has no %q%s", f.name, key, suggest.Hint(key, keysOf(all)))
		}
		picked.Set(key, all.Get(key))
	}
	return picked.Map(), nil
}
