package access

import (
	"hash/maphash"
	"net/netip"
	"sync"
	"time"
)

const (
	// After failureBurst failures, one more attempt is allowed each failureCost.
	failureBurst = 10
	failureCost  = 6 * time.Second
)

// limiter counts failures by key in a table of fixed size. Keys may share a slot,
// but nobody can tell which, and no flood of keys makes it forget one.
type limiter struct {
	seed maphash.Seed
	mu   sync.Mutex
	paid [1 << 14]int64 // when each slot's failures will all be forgiven, in Unix milliseconds
}

func (l *limiter) slot(key string) *int64 {
	return &l.paid[maphash.String(l.seed, key)%uint64(len(l.paid))]
}

func (l *limiter) blocked(now time.Time, keys ...string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, key := range keys {
		if *l.slot(key) > now.Add((failureBurst-1)*failureCost).UnixMilli() {
			return true
		}
	}
	return false
}

func (l *limiter) fail(now time.Time, keys ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, key := range keys {
		slot := l.slot(key)
		*slot = max(*slot, now.UnixMilli()) + failureCost.Milliseconds()
	}
}

// network returns what a caller cannot easily change of an address: with IPv6, the /64.
func network(remoteAddr string) string {
	from, err := netip.ParseAddrPort(remoteAddr)
	if err != nil {
		return remoteAddr
	}
	addr := from.Addr().Unmap()
	prefix, _ := addr.Prefix(min(64, addr.BitLen())) // the length is in range
	return prefix.String()
}
