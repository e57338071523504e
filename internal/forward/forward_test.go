package forward

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

const patience = time.Minute

// site is a directory of settings, and a log in which an event's id is its place.
type site struct {
	t   *testing.T
	dir string

	mu     sync.Mutex
	events []*reactor.Event
	grown  chan struct{}
}

func newSite(t *testing.T) *site { return &site{t: t, dir: t.TempDir(), grown: make(chan struct{})} }

func (s *site) add(e reactor.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e.ID = strconv.Itoa(len(s.events) + 1)
	s.events = append(s.events, &e)
	close(s.grown)
	s.grown = make(chan struct{})
}

func (s *site) emit(tags ...string) {
	for _, tag := range tags {
		s.add(reactor.Event{Tag: tag})
	}
}

func (s *site) look() ([]*reactor.Event, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.events, s.grown
}

func (s *site) After(_ context.Context, id string) (core.Position, error) {
	if events, _ := s.look(); id == "" {
		return core.Position{Seq: uint64(len(events) + 1), Index: -1}, nil
	}
	seq, err := strconv.ParseUint(id, 10, 64)
	return core.Position{Seq: seq}, err
}

func (s *site) FollowEvents(ctx context.Context, after core.Position, _ string, see func(*reactor.Event) error) error {
	for {
		events, grown := s.look()
		for i, e := range events {
			if at := (core.Position{Seq: uint64(i + 1)}); after.Before(at) {
				if after = at; see(e) != nil {
					return ctx.Err()
				}
			}
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *site) load(settings string) (*config.Master, error) {
	require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, "master"), []byte("root_dir: .\n"+settings), 0o600))
	return config.LoadMaster(s.dir)
}

// remote is like a cluster's store, which takes no write once its context has ended.
type remote struct{ Places }

func (r remote) Put(ctx context.Context, name string, p Place) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return r.Places.Put(ctx, name, p)
}

func (s *site) start(settings string) (stop func()) {
	loaded, err := s.load(settings)
	require.NoError(s.t, err)
	f, err := Open(s.t.Context(), &loaded.Forwarding, remote{Dir(filepath.Join(s.dir, "cursors"))}, s, slog.New(slog.DiscardHandler))
	require.NoError(s.t, err)
	for _, one := range f.feeds {
		one.firstPause = time.Millisecond
	}
	ctx, cancel := context.WithCancel(s.t.Context())
	var group sync.WaitGroup
	group.Go(func() { f.Run(ctx) })
	s.t.Cleanup(group.Wait)
	return func() { cancel(); group.Wait() }
}

// lines waits until a file has n lines.
func (s *site) lines(name string, n int) (lines []string) {
	require.Eventually(s.t, func() bool {
		text, _ := os.ReadFile(filepath.Join(s.dir, name))
		lines = strings.Split(string(text), "\n")
		return len(lines) > n
	}, patience, time.Millisecond)
	return lines[:len(lines)-1]
}

func tagOf(line []byte) string {
	var event struct{ Tag string }
	_ = json.Unmarshal(line, &event)
	return event.Tag
}

func TestAFileGetsTheChosenEventsOnceAcrossRestarts(t *testing.T) {
	const settings = "event_return: rawfile_json\nevent_return_whitelist: [a/*]\nevent_return_blacklist: [a/no]\n"
	const file = "var/log/natron/events"
	s := newSite(t)
	s.emit("a/earlier")
	stop := s.start(settings)
	s.emit("b", "a/no")
	s.add(reactor.Event{Tag: "a/1", Time: time.Unix(0, 0), Data: value.NewMap(value.F("key", value.MarkedStr("hunter2", value.Secret)))})
	assert.JSONEq(t, `{"id": "4", "tag": "a/1", "data": {"key": "********", "_stamp": "1970-01-01T00:00:00.000000"}}`, s.lines(file, 1)[0])
	stop()

	s.emit("a/2")
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, file), []byte(`{"torn`), 0o600))
	s.start(settings)
	assert.Equal(t, "a/2", tagOf([]byte(s.lines(file, 2)[1])))
}

func TestADeadURLLosesNothingAndHoldsUpNoOther(t *testing.T) {
	var alive atomic.Bool
	bodies := make(chan []byte, 4*backlog)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); {
		case !alive.Load() || r.Header.Get("Authorization") != "x" || r.Header.Get("Idempotency-Key") == "":
			http.Redirect(w, r, "/login", http.StatusFound)
		case len(body) > 1000:
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		default:
			bodies <- body
		}
	}))
	t.Cleanup(receiver.Close)
	settings := "event_return: [web, log]\nreturners: {log: {file: log}, web: {url: '" + receiver.URL + "', header_dict: {Authorization: x}}}\n"
	s := newSite(t)
	stop := s.start(settings)
	s.add(reactor.Event{Tag: "large", Data: value.NewMap(value.F("text", value.Str(strings.Repeat("x", 1000))))})
	for i := range 3 * backlog {
		s.emit(strconv.Itoa(i))
	}
	s.lines("log", 3*backlog+1)
	stop()

	s.start(settings)
	alive.Store(true)
	assert.JSONEq(t, `{"id": "1", "tag": "large", "truncated": true}`, string(<-bodies))
	for i := range 3 * backlog {
		require.Equal(t, strconv.Itoa(i), tagOf(<-bodies))
	}
}

func TestAReturnGoesWhereItsJobAsked(t *testing.T) {
	s := newSite(t)
	s.start("returners: {log: {file: log}}\n")
	for _, e := range [][2]string{
		{"webhook", "{cmd: _return, id: forged, ret: [log]}"},
		{"minion:m1", "{cmd: _return, id: m1, ret: [other]}"},
		{"minion:m2", "{cmd: _return, id: m2, return: true, ret: [other, log]}"},
	} {
		s.add(reactor.Event{Tag: "salt/job/1/ret/m", Source: e[0], Data: valuetest.Map(t, e[1])})
	}
	assert.Equal(t, []string{`{"id":"m2","return":true}`}, s.lines("log", 1))
}

func TestNATS(t *testing.T) {
	own, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, Authorization: "t0ken", JetStream: true, StoreDir: t.TempDir(), NoSigs: true, MaxPayload: 2000,
	})
	require.NoError(t, err)
	own.Start()
	t.Cleanup(func() { own.Shutdown(); own.WaitForShutdown() })
	require.True(t, own.ReadyForConnections(patience))
	conn, err := nats.Connect(own.ClientURL(), nats.Token("t0ken"))
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	live, err := conn.SubscribeSync("live")
	require.NoError(t, err)
	require.NoError(t, conn.Flush())

	s, at := newSite(t), "nats: '"+own.ClientURL()+"', token: t0ken"
	s.start("event_return: [a, b]\nreturners: {a: {subject: live, " + at + "}, b: {subject: kept, jetstream: True, " + at + "}}\n")
	s.add(reactor.Event{Tag: "large", Data: value.NewMap(value.F("text", value.Str(strings.Repeat("x", 2000))))})
	s.emit("small")
	for _, want := range []string{"large", "small"} {
		msg, err := live.NextMsg(patience)
		require.NoError(t, err)
		assert.Equal(t, want, tagOf(msg.Data))
	}

	// Until there is a stream, nothing acknowledges.
	js, err := jetstream.New(conn)
	require.NoError(t, err)
	stream, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "kept"})
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		msg, err := stream.GetMsg(t.Context(), 2)
		return err == nil && tagOf(msg.Data) == "small"
	}, patience, time.Millisecond)
}

func TestBadSettings(t *testing.T) {
	for settings, want := range map[string]string{
		"event_return: mysql\nreturners: {b: {file: b}, a: {file: a}}": `master:2: event_return: unknown returner "mysql"; this master has a, b`,
		"returners: {a: {file: a, url: 'http://localhost'}}":           "a: give just one of",
		"returners: {a: {url: localhost}}":                             "url must start with",
		"returners: {a: {nats: 'nats://localhost', subject: 'a.*'}}":   "needs a subject",
		"returners: {a: {path: a}}":                                    `unknown key "path"`,
		"returners: {../a: {file: a}}":                                 "a name has only",
	} {
		_, err := newSite(t).load(settings)
		assert.ErrorContains(t, err, want)
	}
}
