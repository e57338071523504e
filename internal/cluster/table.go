package cluster

import "slices"

// table says which masters there are, and which holds each partition. It is one
// record, and each master renews all its leases by writing it.
type table struct {
	Seats []seat `pack:"seats"`
	// Holders has a seat's boot for each partition, or "".
	Holders []string `pack:"holders"`
}

type seat struct {
	Name string `pack:"name"`
	// Boot is random, and new each time that a master starts.
	Boot string `pack:"boot"`
	// Beat grows with each renewal. No master compares its clock with another's.
	Beat uint64 `pack:"beat"`
	// Idle is set while the master takes no partitions, as it is starting or stopping.
	Idle bool `pack:"idle"`
}

// turn is what one master brings to the table.
type turn struct {
	seat
	partitions int
	// dead has the boots whose leases have run out.
	dead map[string]bool
	// done has the partitions that the master has let go, and barred those that it cannot take yet.
	done, barred map[int]bool
}

// next returns the table after a master's turn.
func (t table) next(turn turn) table {
	next := table{Seats: slices.Clone(t.Seats), Holders: make([]string, turn.partitions)}
	if i := next.seatOf(turn.Boot); i >= 0 {
		next.Seats[i] = turn.seat
	} else {
		next.Seats = append(next.Seats, turn.seat)
	}
	next.Seats = slices.DeleteFunc(next.Seats, func(s seat) bool { return turn.dead[s.Boot] })
	for p, boot := range t.Holders[:min(len(t.Holders), turn.partitions)] {
		if next.seatOf(boot) >= 0 && (boot != turn.Boot || !turn.done[p]) {
			next.Holders[p] = boot
		}
	}
	for p, boot := range next.Holders {
		if boot == "" && !turn.barred[p] && !turn.done[p] && next.hasRoom(turn.Boot) {
			next.Holders[p] = turn.Boot
		}
	}
	return next
}

func (t table) seatOf(boot string) int {
	return slices.IndexFunc(t.Seats, func(s seat) bool { return s.Boot == boot })
}

func (t table) holder(partition int) string {
	if partition >= len(t.Holders) {
		return ""
	}
	return t.Holders[partition]
}

func (t table) held(boot string) (partitions []int) {
	for p, holder := range t.Holders {
		if holder == boot {
			partitions = append(partitions, p)
		}
	}
	return partitions
}

// shares divides the partitions: each of the working masters gets least, and extra of them one
// more. Ahead lists those that have more than least now.
func (t table) shares() (least, extra int, ahead []string) {
	working := slices.DeleteFunc(slices.Clone(t.Seats), func(s seat) bool { return s.Idle })
	if len(working) == 0 {
		return 0, 0, nil
	}
	least, extra = len(t.Holders)/len(working), len(t.Holders)%len(working)
	for _, s := range working {
		if len(t.held(s.Boot)) > least {
			ahead = append(ahead, s.Boot)
		}
	}
	return least, extra, ahead
}

func (t table) hasRoom(boot string) bool {
	if i := t.seatOf(boot); i < 0 || t.Seats[i].Idle {
		return false
	}
	least, extra, ahead := t.shares()
	held := len(t.held(boot))
	return held < least || held == least && len(ahead) < extra
}

// surplus returns how many partitions a master should hand over.
func (t table) surplus(boot string) int {
	least, extra, ahead := t.shares()
	switch rank := slices.Index(ahead, boot); {
	case rank < 0:
		return 0
	case rank < extra:
		return len(t.held(boot)) - least - 1
	}
	return len(t.held(boot)) - least
}
