package fleet

import (
	"fmt"
	"time"

	"github.com/natron/natron/internal/sites"
	"github.com/natron/natron/internal/wire"
)

// outagePoll is how often a job that is overdue looks whether its site has been heard.
const outagePoll = time.Second

// contact returns how the link fares by which a minion is reached, if it is behind relays.
func (f *Fleet) contact(m *minion) (sites.Contact, bool) {
	if f.Sites == nil {
		return sites.Contact{}, false
	}
	return f.Sites.Contact(f.Server.Route(m.id))
}

// allowForOutage puts off the time at which a minion's silence counts against it. That
// takes a relay of its site to be heard afterwards, or the site's outage_timeout to pass.
func (f *Fleet) allowForOutage(m *minion, due time.Time) time.Time {
	c, relayed := f.contact(m)
	if !relayed {
		return due
	}
	due = latest(due, c.Back.Add(max(f.Grace, findTime)))
	if c.Heard.After(due) {
		return due
	}
	limit := f.after(c.Heard, c.OutageTimeout)
	if poll := time.Now().Add(outagePoll); poll.Before(limit) {
		limit = poll // as a watch does not notice a deadline that moves earlier
	}
	return latest(due, limit)
}

// outageNote adds to the reason for giving a minion up, if the fault may be its site's.
func (f *Fleet) outageNote(m *minion) string {
	if c, relayed := f.contact(m); relayed && time.Since(c.Heard) > 2*wire.RelayPace {
		return fmt.Sprintf("; no relay of the site %s is heard", f.Server.Route(m.id))
	}
	return ""
}
