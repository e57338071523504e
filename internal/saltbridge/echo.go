package saltbridge

import (
	"slices"
	"strings"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/saltbridge/netapi"
	"github.com/natron/natron/value"
)

var (
	// bareJID is the tag of an older form of salt/job/JID/new, which does not say whose job it is.
	bareJID = lazy.Regexp(`^\d{20}(_\d+)?$`)
	callTag = lazy.Regexp(`^salt/(job/[^/]+/new|(run|wheel)/[^/]+/(new|ret))$`)
)

// sift leaves out Salt's echo of this master's own work, which the engine announces itself.
func (b *Bridge) sift(tag string, data value.Map) (_ value.Map, store bool) {
	switch {
	case b.jobs.Hear(tag, data), bareJID().MatchString(tag):
		return data, false
	case callTag().MatchString(tag) && netapi.Text(data, "user") == b.settings.Username:
		b.salt.Hear(tag, data)
		b.wheels.outer(tag, netapi.Text(data, "fun"))
		return data, false
	case callTag().MatchString(tag) && netapi.Text(data, "user") == "UNKNOWN":
		return data, !b.wheels.inner(tag, netapi.Text(data, "fun"), netapi.Text(data, "jid"))
	case strings.HasPrefix(tag, "salt/job/") && strings.HasSuffix(tag, "/error"):
		// Salt repeats a refused request whole, with the caller's token or password and its own key.
		return data.Without("key", "kwargs"), netapi.Text(netapi.Within(data, "kwargs", "metadata"), "natron") != b.config.Settings.ID
	case tag == "salt/key", tag == "salt/auth" && netapi.Text(data, "act") == "accept", strings.HasPrefix(tag, "salt/minion/"):
		b.keys.notice(tag, netapi.Text(data, "id"))
	}
	return data, true
}

// wheelEchoes follows this master's calls of wheel functions. Within the two events of each, Salt
// sends two more, under another id and without the user. For each function it holds the calls
// under way: the inner id, or "" until that is known. Only the feed's goroutine touches it.
type wheelEchoes map[string][]string

// maxWheelCalls bounds the calls of one function whose last events were lost.
const maxWheelCalls = 16

func (w wheelEchoes) outer(tag, fun string) {
	if strings.HasPrefix(tag, "salt/wheel/") && strings.HasSuffix(tag, "/new") {
		w[fun] = append(w[fun][len(w[fun])/maxWheelCalls:], "")
	}
}

// inner reports whether an event without a user belongs to one of the calls.
func (w wheelEchoes) inner(tag, fun, jid string) bool {
	isNew, known := strings.HasSuffix(tag, "/new"), jid
	if isNew {
		known = ""
	}
	i := slices.Index(w[fun], known)
	switch {
	case i < 0:
		return false
	case isNew:
		w[fun][i] = jid
	default:
		w[fun] = slices.Delete(w[fun], i, i+1)
	}
	return true
}
