package core

import (
	"cmp"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/natron/natron/reactor"
)

// Layout says which partition of a log acts on what. Its answers are part of the
// stored format. The zero Layout is one partition.
type Layout struct {
	Partitions int `pack:"partitions" json:"partitions,omitempty"`
	// Split is the last id from when the log had one partition, if it ever had.
	Split string `pack:"split" json:"split,omitempty"`
}

// Count returns the number of partitions.
func (l Layout) Count() int { return max(l.Partitions, 1) }

// Of returns the partition of a name, such as a minion's id.
func (l Layout) Of(name string) int {
	if l.Count() == 1 {
		return 0
	}
	return int(xxhash.Sum64String(name) % uint64(l.Count()))
}

func (l Layout) ofKey(rule, key string) int { return l.Of(rule + "\x00" + key) }

// ofMatch keeps all of a key in one place, and otherwise all of a chain, so that its repeats are counted together.
func (l Layout) ofMatch(e *reactor.Event, m *reactor.Match) int {
	if c := m.Controls; c.Threshold > 0 || c.Debounce > 0 || c.Throttle > 0 || c.Limit > 0 {
		return l.ofKey(m.Rule, m.Key)
	}
	return l.Of(cmp.Or(e.Cause.Root, e.ID))
}

// OfID returns the partition that made the id of a run or a job. A job is
// there for good, unless its id is [Layout.Older].
func (l Layout) OfID(id string) int {
	micros, _ := strconv.ParseUint(id[max(len(id)-6, 0):], 10, 32) // any partition will say that it has no such id
	return int(micros) % l.Count()
}

// Older reports whether an id is from before the log was split, and so says nothing of its partition.
func (l Layout) Older(id string) bool { return id <= l.Split }

// OfRun returns the partition of a run that has no parent.
func (l Layout) OfRun(o *Opened) int {
	if o.Slot != nil {
		return l.ofKey(o.Rule, o.Slot.Key)
	}
	return l.OfID(o.Run)
}

// share leaves only their rules' names of other partitions' matches, so that the
// rest keep their numbers. It returns nil if none is left.
func (l Layout) share(partition int, e *reactor.Event, matches []reactor.Match) []reactor.Match {
	if l.Count() == 1 {
		return matches
	}
	var own []reactor.Match
	for i := range matches {
		if l.ofMatch(e, &matches[i]) == partition {
			for _, other := range matches[len(own):i] {
				own = append(own, reactor.Match{Rule: other.Rule})
			}
			own = append(own, matches[i])
		}
	}
	return own
}

// Own yields the matches that are this partition's, with their numbers.
func (m *Matched) Own(yield func(int, reactor.Match) bool) {
	for i, match := range m.Matches {
		if match.Outcome != "" && !yield(i, match) {
			return
		}
	}
}
