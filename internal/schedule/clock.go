package schedule

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

const (
	day = 24 * time.Hour
	// maxPart keeps the sum of an interval's parts within a Duration.
	maxPart  = 50 * 365 * day
	maxSplay = 7 * day
)

// clock says when a job is due. It has an interval, or else times.
type clock struct {
	every time.Duration
	times []nextFunc
	// given has each of cron, when and once as it was written.
	given []string

	minSplay, maxSplay time.Duration
	seed               string
}

// nextFunc returns the first time after another, or zero if there is none.
type nextFunc = func(after time.Time) time.Time

func (c *clock) keys() coerce.Keys {
	return coerce.Keys{
		"seconds": c.readPart(time.Second), "minutes": c.readPart(time.Minute), "hours": c.readPart(time.Hour), "days": c.readPart(day),
		"cron": c.readTimes(parseCron), "when": c.readTimes(parseWhen), "once": c.readTimes(parseDate), "splay": c.readSplay,
	}
}

func (c *clock) readPart(unit time.Duration) func(value.Value) error {
	return func(v value.Value) error {
		n, err := coerce.Int(v)
		if most := int(maxPart / unit); err == nil && (n < 0 || n > most) {
			err = fmt.Errorf("got %d, want 0 to %d", n, most)
		}
		c.every += time.Duration(n) * unit
		return err
	}
}

func (c *clock) readTimes(parse func(string) (nextFunc, error)) func(value.Value) error {
	return func(v value.Value) error {
		texts, err := coerce.Strings(v)
		c.given = append(c.given, strings.Join(texts, ", "))
		for _, text := range texts {
			next, err := parse(text)
			if err != nil {
				return err
			}
			c.times = append(c.times, next)
		}
		return err
	}
}

func (c *clock) readSplay(v value.Value) (err error) {
	if _, isMap := v.(value.Map); isMap {
		err = coerce.Keys{"start": &c.minSplay, "end": &c.maxSplay}.Read(v)
	} else {
		c.maxSplay, err = coerce.Duration(v)
	}
	if err == nil && (c.minSplay < 0 || c.maxSplay < c.minSplay || c.maxSplay > maxSplay) {
		err = errors.New("want seconds or {start, end}, in order, and at most 7 days")
	}
	return err
}

func (c *clock) check() error {
	switch {
	case len(c.given) > 1, len(c.given) == 1 && c.every > 0:
		return errors.New("it can have only one of an interval, cron, when and once")
	case len(c.times) == 0 && c.every == 0:
		return errors.New("it needs a time: seconds, minutes, hours, days, cron, when or once")
	}
	return nil
}

// String changes whenever the times do.
func (c *clock) String() string {
	text := cmp.Or(strings.Join(c.given, ""), "@every "+c.every.String())
	if c.maxSplay > 0 {
		text += fmt.Sprintf(" + %s to %s", c.minSplay, c.maxSplay)
	}
	return text
}

// next is a [nextFunc]. An interval counts from the time that it is given.
func (c *clock) next(after time.Time) (first time.Time) {
	if c.every > 0 {
		return c.splay(after.Add(c.every))
	}
	for _, next := range c.times {
		tick := next(after.Add(-c.maxSplay))
		for !tick.IsZero() && !c.splay(tick).After(after) {
			tick = next(tick)
		}
		if due := c.splay(tick); !tick.IsZero() && (first.IsZero() || due.Before(first)) {
			first = due
		}
	}
	return first
}

// splay delays a tick by whole seconds. The delay is a hash, so that a restart finds
// the same one, and neither repeats nor loses the tick.
func (c *clock) splay(tick time.Time) time.Time {
	sum := sha256.Sum256(fmt.Append(nil, c.seed, tick.Unix()))
	choices := uint64((c.maxSplay-c.minSplay)/time.Second) + 1
	return tick.Add(c.minSplay + time.Duration(binary.BigEndian.Uint64(sum[:])%choices)*time.Second)
}

func parseCron(text string) (nextFunc, error) {
	// Salt has the seconds last, and a rule has them first.
	if fields := strings.Fields(text); len(fields) == 6 {
		text = fields[5] + " " + strings.Join(fields[:5], " ")
	}
	rules, err := reactor.Compile(reactor.Rule{Name: Setting, Cron: cmp.Or(text, " "), Runner: new(reactor.Call)})
	if fault, ok := errors.AsType[*reactor.RuleError](err); ok {
		return nil, fault.Err
	}
	return rules.Schedules()[0].Next, nil
}

func parseDate(text string) (nextFunc, error) {
	for _, layout := range []string{"2006-01-02T15:04:05", time.DateTime, "2006-01-02 15:04", time.RFC3339} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return func(after time.Time) time.Time {
				if at.After(after) {
					return at
				}
				return time.Time{}
			}, nil
		}
	}
	return nil, fmt.Errorf("got %q, want a date and time such as '2030-04-22T20:21:00'", text)
}

// parseWhen reads a date, or a time of day with or without a weekday before it.
func parseWhen(text string) (nextFunc, error) {
	if next, err := parseDate(text); err == nil {
		return next, nil
	}
	weekday, words := "*", strings.Fields(strings.ToLower(text))
	for d := time.Sunday; d <= time.Saturday && len(words) > 0; d++ {
		if name := strings.ToLower(d.String()); words[0] == name || words[0] == name[:3] {
			weekday, words = name[:3], words[1:]
			break
		}
	}
	for _, layout := range []string{"3:04pm", "3:04:05pm", "3pm", "15:04", time.TimeOnly} {
		if at, err := time.Parse(layout, strings.Join(words, "")); err == nil {
			return parseCron(fmt.Sprintf("%d %d * * %s %d", at.Minute(), at.Hour(), weekday, at.Second()))
		}
	}
	return nil, fmt.Errorf("got %q, want a time in quotes, such as '5:00pm', 'Monday 17:00' or '2030-04-22 17:00'", text)
}
