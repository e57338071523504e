package core

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/natron/natron/reactor"
)

const (
	// MaxDepth is how many reactions and nested runs one chain may go through.
	MaxDepth = 32
	// MaxRepeats is how often, under one root, a reaction or a runbook may start
	// while it is among its own ancestors. Depth alone would let a loop that
	// branches start billions of runs.
	MaxRepeats = 100
	// A count is dropped once its chain has been quiet for this long.
	repeatMemory = time.Hour
)

type repeatKey struct{ root, link string }

// admit says whether the last link of a chain may start, and counts it if it repeats.
func (d *decision) admit(cause reactor.Cause) error {
	before, link := cause.Path[:len(cause.Path)-1], cause.Path[len(cause.Path)-1]
	if len(before) >= MaxDepth {
		return errTooDeep
	}
	if !slices.Contains(before, link) {
		return nil
	}
	count := 1
	if last := d.repeats[repeatKey{cause.Root, link}]; last != nil {
		count += last.Count
	}
	if count > MaxRepeats {
		return fmt.Errorf("%s has set itself off %d times since %s", link, MaxRepeats, cause.Root)
	}
	d.record(Record{Repeated: &Repeated{cause.Root, link, count, d.now}})
	return nil
}

var errTooDeep = fmt.Errorf("the chain of causes is %d deep, which is the limit", MaxDepth)

func stopAll(matches []reactor.Match) []reactor.Match {
	stopped := slices.Clone(matches)
	for i, m := range stopped {
		if m.Outcome == reactor.Ran {
			stopped[i] = reactor.Match{Rule: m.Rule, Files: m.Files, Outcome: reactor.LoopStopped, Detail: errTooDeep.Error()}
		}
	}
	return stopped
}

func (p *Partition) forgetQuietChains(now time.Time) {
	maps.DeleteFunc(p.repeats, func(_ repeatKey, r *Repeated) bool { return now.Sub(r.At) > repeatMemory })
}
