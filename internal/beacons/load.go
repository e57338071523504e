package beacons

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/value"
)

type load struct {
	bands            [3]band // for 1, 5 and 15 minutes
	onChange, atOnce bool
	polled           bool
}

// band is the range in which an average is nothing to speak of.
type band struct {
	given     bool
	low, high float64
	side      int // of the last reading: below, within or above
}

func newLoad(settings value.Map) (sensor, error) {
	l := &load{atOnce: true}
	averages := coerce.Keys{"1m": l.bands[0].read, "5m": l.bands[1].read, "15m": l.bands[2].read}
	err := coerce.Keys{"averages": averages.Read, "onchangeonly": &l.onChange, "emitatstartup": &l.atOnce}.Read(settings)
	if err == nil && l.bands == [3]band{} {
		err = errors.New("it needs averages, such as `- averages: {1m: [0.0, 2.0]}`")
	}
	return l, err
}

func (b *band) read(v value.Value) error {
	if pair, _ := v.(value.List); pair.Len() == 2 {
		low, lowErr := coerce.Float(pair.At(0))
		high, highErr := coerce.Float(pair.At(1))
		if cmp.Or(lowErr, highErr) == nil && low <= high {
			*b = band{given: true, low: low, high: high}
			return nil
		}
	}
	return fmt.Errorf("got %s, want the least and the most, such as [0.0, 2.0]", value.JSON(v))
}

// take notes a reading, and reports whether it is out of the band, and newly so.
func (b *band) take(reading float64) (out, newly bool) {
	before := b.side
	b.side = cmp.Compare(reading, min(max(reading, b.low), b.high))
	out = b.given && b.side != 0
	return out, out && b.side != before
}

func (l *load) poll(ctx context.Context, call CallFunc, report reportFunc) error {
	v, err := call(ctx, "status.loadavg")
	if err != nil {
		return err
	}
	averages, _ := v.(value.Map)
	var fields []value.Field
	var due bool
	for i, minutes := range []string{"1", "5", "15"} {
		reading, _ := averages.Get(minutes + "-min").(value.Float)
		fields = append(fields, value.F(minutes+"m", reading))
		out, newly := l.bands[i].take(float64(reading))
		due = due || out && !l.onChange || newly && (l.polled || l.atOnce)
	}
	if l.polled = true; due {
		report("", fields...)
	}
	return nil
}
