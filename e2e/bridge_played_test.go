package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/saltbridge/netapi"
	"github.com/natron/natron/value"
)

// playedSalt is a salt-api that answers with the recorded exchanges, under the ids of the request.
// It has the minions s1 and s2. Each of their jobs returns "hi": at once, or for test.sleep at [playedSalt.finish].
type playedSalt struct {
	*httptest.Server
	recorded map[string]exchange

	mu      sync.Mutex
	quirks  map[string]bool // "away", "no events", "drop answer", "drop request", "forbidden", "blackout", or a minion that is down
	life    float64         // of a token, in seconds; 0 is as recorded
	token   string
	logins  int
	ids     int
	boots   int // of salt-master
	looks   int // at its bus
	streams map[chan string]bool
	calls   []value.Map
	working map[[2]string]func() // by job and minion: how to end it
	cache   map[string]value.Map // by job
}

func (l *lab) playSalt() *playedSalt {
	s := &playedSalt{
		recorded: readExchanges(l.t), quirks: map[string]bool{}, streams: map[chan string]bool{},
		working: map[[2]string]func(){}, cache: map[string]value.Map{},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /events", s.stream)
	mux.HandleFunc("POST /", s.post)
	s.Server = httptest.NewServer(mux)
	l.t.Cleanup(s.Close)
	return s
}

// startPlayed starts a master with a bridge to a played Salt.
func (l *lab) startPlayed(settings string, own ...string) (*fleet, *playedSalt) {
	s := l.playSalt()
	return l.startBridged("url: '"+s.URL+"', "+settings, own...), s
}

func (s *playedSalt) with(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// quirk turns a quirk on or off. Going away ends the streams and the session.
func (s *playedSalt) quirk(name string, on bool) {
	s.with(func() {
		if s.quirks[name] = on; name == "away" && on {
			for events := range s.streams {
				close(events)
			}
			clear(s.streams)
			s.token = "gone"
		}
	})
}

// asked lists the calls of a function so far.
func (s *playedSalt) asked(fun string) (calls []value.Map) {
	s.with(func() {
		calls = slices.DeleteFunc(slices.Clone(s.calls), func(low value.Map) bool { return fun != "" && netapi.Text(low, "fun") != fun })
	})
	return calls
}

func (s *playedSalt) hasBeenAsked(fun string, times int) func() bool {
	return func() bool { return len(s.asked(fun)) >= times }
}

// finish has all that is at work return.
func (s *playedSalt) finish() {
	s.with(func() {
		for _, end := range s.working {
			end()
		}
		clear(s.working)
	})
}

// play sends the events of an exchange, with pairs of texts replaced.
func (s *playedSalt) play(name string, pairs ...string) {
	s.with(func() {
		for _, event := range s.events(name, pairs...) {
			s.send(event)
		}
	})
}

func object(text string) value.Map {
	v, _ := value.ParseJSON(text, 0)
	return netapi.Within(v)
}

func (s *playedSalt) events(name string, pairs ...string) (events []value.Map) {
	for _, event := range s.recorded[name].Events {
		events = append(events, object(strings.NewReplacer(pairs...).Replace(string(event))))
	}
	return events
}

func (s *playedSalt) send(event value.Map) {
	s.ids++
	event = amended(event, value.F("_stamp", value.Str(fmt.Sprint(s.ids))))
	s.sendText(fmt.Sprintf("tag: %s\ndata: %s\n\n", event.Get("tag"), value.JSON(event)))
}

func (s *playedSalt) sendText(text string) {
	for events := range s.streams {
		if !s.quirks["no events"] {
			events <- text
		}
	}
}

func amended(event value.Map, fields ...value.Field) value.Map {
	return event.With("data", netapi.Within(event, "data").Merge(value.NewMap(fields...)))
}

func (s *playedSalt) answer(w http.ResponseWriter, name string, pairs ...string) {
	w.WriteHeader(s.recorded[name].Status)
	_, _ = strings.NewReplacer(pairs...).WriteString(w, s.recorded[name].Body)
}

func (s *playedSalt) stream(w http.ResponseWriter, r *http.Request) {
	events, known := make(chan string, 10_000), false
	s.with(func() {
		if known = r.Header.Get("X-Auth-Token") == s.token; known {
			s.streams[events] = true
		}
	})
	if !known {
		s.answer(w, "stale token")
		return
	}
	defer s.with(func() { delete(s.streams, events) })
	for text, open := s.recorded["events"].Body, true; open; {
		_, _ = io.WriteString(w, text)
		w.(http.Flusher).Flush()
		select {
		case text, open = <-events:
		case <-r.Context().Done():
			return
		}
	}
}

var (
	recordedJID  = regexp.MustCompile(`\d{20}`)
	recordedLife = regexp.MustCompile(`"expire": [\d.]+, "start": [\d.]+`)
)

func (s *playedSalt) jidIn(name string) string { return recordedJID.FindString(s.recorded[name].Body) }

func (s *playedSalt) post(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	low := object(strings.TrimSuffix(strings.TrimPrefix(string(body), "["), "]"))
	switch {
	case r.URL.Path == "/login" && s.quirks["away"]:
		panic(http.ErrAbortHandler)
	case r.URL.Path == "/login" && netapi.Text(low, "password") != bridgePassword:
		s.answer(w, "login refused")
	case r.URL.Path == "/login":
		s.logins++
		s.token = fmt.Sprint("token", s.logins)
		pairs := []string{"0123456789abcdef", s.token}
		if s.life > 0 {
			pairs = append(pairs, recordedLife.FindString(s.recorded["login"].Body), fmt.Sprintf(`"expire": %f, "start": 0`, s.life))
		}
		s.answer(w, "login", pairs...)
	case r.Header.Get("X-Auth-Token") != s.token:
		s.answer(w, "stale token")
	case netapi.Text(low, "client") == "runner" && strings.Contains(string(body), `["config.get","sock_dir"]`):
		_, _ = io.WriteString(w, `{"return": ["/var/run/salt/master"]}`)
	case netapi.Text(low, "client") == "runner" && strings.Contains(string(body), `["file.lstat","/var/run/salt/master/master_event_pub.ipc"]`):
		s.looks++
		_, _ = fmt.Fprintf(w, `{"return": [{"st_mtime": %d.5}]}`, s.boots)
	default:
		s.calls = append(s.calls, low)
		s.call(w, low)
	}
}

func (s *playedSalt) call(w http.ResponseWriter, low value.Map) {
	s.ids++
	fun, jid := netapi.Text(low, "fun"), fmt.Sprintf("2024%016d", s.ids)
	acts := !slices.Contains([]string{"key.list", "jobs.list_job", "saltutil.find_job"}, fun)
	if acts && s.quirks["drop answer"] {
		w = httptest.NewRecorder()
		defer panic(http.ErrAbortHandler)
	}
	switch {
	case acts && s.quirks["drop request"]:
		panic(http.ErrAbortHandler)
	case acts && s.quirks["forbidden"]:
		s.answer(w, "forbidden")
	case fun == "key.list":
		for _, event := range s.events("keys") {
			s.send(event)
		}
		s.answer(w, "keys", `"s1"`, `"s1", "s2"`)
	case fun == "jobs.list_job":
		listed := netapi.Within(object(s.recorded["cached job"].Body).Get("return").(value.List).At(0))
		listed = listed.With("Result", s.cache[netapi.Text(netapi.Within(low, "kwarg"), "jid")])
		_, _ = w.Write(value.JSON(value.NewMap(value.F("return", value.NewList(listed)))))
	case fun == "mine.get":
		var entries value.Map
		minions, _ := coerce.Strings(netapi.Within(low, "kwarg").Get("tgt"))
		for _, id := range minions {
			entries = entries.With(id, value.Str("Salt's"))
		}
		_, _ = fmt.Fprintf(w, `{"return": [{"test.ping": %s}]}`, value.JSON(entries))
	case fun == "key.accept":
		_, _ = io.WriteString(w, `{"return": [{"data": {"success": true, "return": {}}}]}`)
	case netapi.Text(low, "client") == "runner_async":
		events := s.events("runner", s.jidIn("runner"), jid)
		s.send(events[0])
		s.begin(jid, "saltmaster", netapi.Within(low, "kwarg").Has("hold"), events[1], "cached runner")
		s.answer(w, "runner", s.jidIn("runner"), jid)
	default:
		if given := netapi.Text(low, "jid"); given != "" {
			jid = given
		}
		s.publish(jid, low)
		s.answer(w, "job", s.jidIn("job"), jid, `["s1"]`, string(value.JSON(low.Get("tgt"))))
	}
}

func (s *playedSalt) publish(jid string, low value.Map) {
	fun := netapi.Text(low, "fun")
	args, _ := coerce.Strings(low.Get("arg"))
	minions, _ := coerce.Strings(low.Get("tgt"))
	for _, event := range s.events("job", s.jidIn("job"), jid, "test.echo", fun)[:2] {
		s.send(event)
	}
	for _, id := range minions {
		name, about := "job", [2]string{append(args, "")[0], id}
		switch {
		case s.quirks[id]:
			continue
		case fun == "saltutil.kill_job":
			name = "kill"
			delete(s.working, about)
		case fun == "saltutil.find_job" && s.working[about] != nil:
			name = "at work"
		case fun == "saltutil.find_job":
			name = "idle"
		}
		returned := s.events(name, s.jidIn(name), jid, `"s1"`, `"`+id+`"`, "/s1", "/"+id)[2]
		if s.quirks["blackout"] {
			returned = amended(returned, value.F("return", value.Str("ERROR executing '"+fun+"': Minion in blackout mode.")))
		}
		s.begin(jid, id, fun == "test.sleep", amended(returned, value.F("fun", value.Str(fun)), value.F("metadata", low.Get("metadata"))), "cached job")
	}
}

// begin starts a job that ends with an event, and with an entry in the cache like that of an exchange.
func (s *playedSalt) begin(jid, id string, held bool, returned value.Map, like string) {
	end := func() {
		for _, entry := range netapi.Within(object(s.recorded[like].Body).Get("return").(value.List).At(0), "Result").All() {
			s.cache[jid] = s.cache[jid].With(id, entry)
		}
		s.send(returned)
	}
	if held {
		s.working[[2]string{jid, id}] = end
	} else {
		end()
	}
}

// sentTo lists the minions to which a function has been published, once for each time.
func (f *fleet) sentTo(s *playedSalt, fun string) (ids []string) {
	for _, low := range s.asked(fun) {
		minions, err := coerce.Strings(low.Get("tgt"))
		require.NoError(f.t, err)
		ids = append(ids, minions...)
	}
	return ids
}
