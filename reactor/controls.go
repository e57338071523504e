package reactor

import (
	"errors"
	"fmt"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/value"
)

// maxThreshold is the highest count that a threshold can have.
const maxThreshold = 10_000

// Controls tame a storm of events. They apply in the order of these fields, to each
// key apart. A zero field is off.
type Controls struct {
	// Threshold acts on every Nth event that comes Within this time of the others.
	Threshold int           `pack:"threshold"`
	Within    time.Duration `pack:"within"`
	// Debounce acts on the last event once none has come for this long, or
	// DebounceMax after the first.
	Debounce    time.Duration `pack:"debounce"`
	DebounceMax time.Duration `pack:"debounce_max"`
	// Throttle acts on an event, and mutes the others for this long.
	Throttle time.Duration `pack:"throttle"`
	// Limit is how many events may have runs under way. Overflow deals with the others.
	Limit    int      `pack:"limit"`
	Overflow Overflow `pack:"overflow"`
}

// Overflow says what becomes of a run that finds its rule at its limit.
type Overflow string

// Queue is the default.
const (
	Queue Overflow = "queue"
	Skip  Overflow = "skip"
	// Latest queues the run, and cancels those that are queued or wait for approval.
	Latest Overflow = "latest"
)

func (c *Controls) readThreshold(v value.Value) error {
	err := setAll(v, ruleKey{"count", &c.Threshold}, ruleKey{"within", &c.Within})
	if err == nil && c.Threshold == 0 {
		err = errors.New("it needs a count, as in {count: 3, within: 1m}")
	}
	return err
}

func (c *Controls) readDebounce(v value.Value) (err error) {
	if _, isMap := v.(value.Map); isMap {
		if err = setAll(v, ruleKey{"quiet", &c.Debounce}, ruleKey{"max", &c.DebounceMax}); err == nil && c.Debounce == 0 {
			err = errors.New("it needs quiet, as in {quiet: 30s, max: 5m}")
		}
		return err
	}
	c.Debounce, err = coerce.Duration(v)
	return err
}

func (c *Controls) readConcurrency(v value.Value) (err error) {
	c.Limit = 1
	if _, isMap := v.(value.Map); isMap {
		err = setAll(v, ruleKey{"limit", &c.Limit}, ruleKey{"overflow", (*string)(&c.Overflow)})
	} else {
		c.Limit, err = coerce.Int(v)
	}
	if err == nil && c.Limit == 0 {
		err = errors.New("the limit must be at least 1; `natron rules pause` stops a rule")
	}
	return err
}

func (c Controls) check(fault func(key string, err error)) {
	if c.Threshold < 0 || c.Threshold > maxThreshold || (c.Threshold > 0) != (c.Within > 0) {
		fault("threshold", fmt.Errorf("it needs a count from 1 to %d and a time, as in {count: 3, within: 1m}", maxThreshold))
	}
	if c.DebounceMax != 0 && (c.Debounce <= 0 || c.DebounceMax < c.Debounce) {
		fault("debounce", errors.New("it needs quiet, and max cannot be shorter, as in {quiet: 30s, max: 5m}"))
	}
	if c.Limit < 0 {
		fault("concurrency", errors.New("the limit must be at least 1"))
	}
	if c.Overflow != "" && c.Overflow != Queue && c.Overflow != Skip && c.Overflow != Latest {
		fault("concurrency", fmt.Errorf("overflow is %q, and must be queue, skip or latest", c.Overflow))
	}
}
