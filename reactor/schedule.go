package reactor

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/natron/natron/internal/lazy"
)

// Schedule is a rule's clock.
type Schedule struct {
	Rule string
	// Spec changes whenever the ticks do.
	Spec string

	zone  *time.Location
	ticks cron.Schedule
	// byWall is set if the ticks are at times of day, which a change of the clocks
	// must neither skip nor repeat. Others go on through it by elapsed time.
	byWall bool
}

type ticksFunc func(time.Time) time.Time

func (f ticksFunc) Next(after time.Time) time.Time { return f(after) }

// Cron elsewhere takes 7 for Sunday too, alone or to end a range.
var sundayAsSeven = lazy.Regexp(`(^|,)(?:(\d)-)?7(,|$)`)

func newSchedule(rule Rule, fault func(key string, err error)) *Schedule {
	s := &Schedule{Rule: rule.Name, Spec: strings.TrimSpace(rule.Cron + " " + rule.Timezone), zone: time.Local}
	if rule.Next != nil {
		s.ticks = ticksFunc(rule.Next)
		return s
	}
	var err error
	if rule.Timezone != "" {
		if s.zone, err = time.LoadLocation(rule.Timezone); err != nil {
			fault("timezone", fmt.Errorf("%w; name one such as Europe/Oslo or UTC", err))
			return nil
		}
	}
	fields := strings.Fields(rule.Cron)
	if len(fields) == 0 || strings.Contains(fields[0], "TZ=") {
		fault("cron", errors.New("write five fields, such as '0 3 * * SUN', and give the zone as timezone"))
		return nil
	}
	if last := len(fields) - 1; last >= 4 {
		fields[last] = strings.ReplaceAll(strings.TrimPrefix(sundayAsSeven().ReplaceAllString(fields[last], "$1$2-6,0$3"), "-6,"), ",-6,", ",")
	}
	parser := cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)
	if s.ticks, err = parser.Parse(strings.Join(fields, " ")); err != nil {
		fault("cron", fmt.Errorf("%w; write minute, hour, day, month and weekday, such as '0 3 * * SUN'", err))
		return nil
	}
	// The parser would round it, and take zero for a second.
	if every, ok := s.ticks.(cron.ConstantDelaySchedule); ok {
		if written, _ := time.ParseDuration(fields[1]); written != every.Delay { // it has been parsed
			fault("cron", errors.New("@every takes whole seconds, from 1s up"))
		}
	}
	if spec, ok := s.ticks.(*cron.SpecSchedule); ok {
		const everyHour = 1<<24 - 1
		if spec.Location, s.byWall = s.zone, spec.Hour&everyHour != everyHour; s.byWall {
			spec.Location = time.UTC
		}
	}
	if s.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		fault("cron", errors.New("that day never comes"))
	}
	return s
}

// Next returns the first tick after a time, or zero if there is none. A time of day
// that daylight saving skips ticks when the clocks go forward, and one that it
// repeats ticks the first time.
func (s *Schedule) Next(after time.Time) time.Time {
	if !s.byWall {
		return s.ticks.Next(after)
	}
	for wall := s.ticks.Next(onWall(after.In(s.zone))); !wall.IsZero(); wall = s.ticks.Next(wall) {
		if tick := s.instant(wall); tick.After(after) {
			return tick
		}
	}
	return time.Time{}
}

// onWall returns what the clocks show at t, as a time in UTC.
func onWall(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// instant returns the first moment at which the clocks show wall, or have passed it.
func (s *Schedule) instant(wall time.Time) time.Time {
	for t := wall.Add(-24 * time.Hour).In(s.zone); ; {
		_, end := t.ZoneBounds()
		tick := t.Add(max(wall.Sub(onWall(t)), 0))
		// A zone that never changes again has a zero end. On the last day of a leap
		// year, Go can also give one that has passed.
		if !end.After(t) || tick.Before(end) {
			return tick
		}
		t = end
	}
}
