package roster

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/pillar"
	"github.com/natron/natron/internal/pki"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

const files = `
-- master --
root_dir: .
pillar_roots: {base: [pillar]}
-- pillar/top.sls --
base:
  '*': [all]
-- pillar/all.sls --
role: {{ grains.get('role', 'none') }}
me: {{ grains['id'] }}
`

// fleet is the sorted ids that have an accepted key.
type fleet []string

func (f fleet) Accepted() []string { return f }

func (f fleet) IsAccepted(id string) bool {
	_, found := slices.BinarySearch(f, id)
	return found
}

// bench is a roster on a real server, with pillar files.
type bench struct {
	*Roster
	t      testing.TB
	dir    string
	server *bus.Server
	call   orchestrate.Call
}

func newBench(t testing.TB) *bench {
	t.Helper()
	b := &bench{t: t, dir: t.TempDir()}
	require.NoError(t, txtar.Write(txtar.Parse([]byte(files)), b.dir))
	authority, err := pki.Open(b.dir)
	require.NoError(t, err)
	secure, err := authority.ServerConfig()
	require.NoError(t, err)
	b.server, err = bus.Start(bus.Config{Dir: t.TempDir(), Logger: slog.New(slog.DiscardHandler),
		Listen: &bus.Listen{Host: "127.0.0.1", TLS: secure, Admit: func(l bus.Login) (bus.Grant, bool) {
			publish, subscribe := wire.Subjects(wire.Caller, l.Name)
			return bus.Grant{Publish: publish, Subscribe: subscribe}, true
		}}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, b.server.Close()) })
	b.open(fleet{"db1", "web1", "web2"})
	b.put("db1", "{role: db, ipv4: [10.0.1.1]}")
	b.put("web1", "{role: web, ipv4: [10.0.0.1]}")
	b.put("web2", "{role: web, url: 'http://x'}")
	return b
}

func (b *bench) open(keys fleet) {
	settings, err := config.LoadMaster(b.dir)
	require.NoError(b.t, err)
	log, err := os.Create(filepath.Join(b.dir, "log"))
	require.NoError(b.t, err)
	b.t.Cleanup(func() { assert.NoError(b.t, log.Close()) })
	host := &orchestrate.Host{Renderer: renderers.New(renderers.Options{}), Now: time.Now}
	compiler, err := pillar.New(pillar.Options{Settings: &settings.Common, Host: host})
	require.NoError(b.t, err)
	b.t.Cleanup(compiler.Close)
	b.Roster, err = Open(b.t.Context(), store.Store{Conn: b.server.Conn}, Options{
		Keys: keys, Pillar: compiler, Nodegroups: value.NewMap(value.F("front", value.Str("I@role:w*"))),
		Logger: slog.New(slog.NewTextHandler(log, nil)),
	})
	require.NoError(b.t, err)
	b.pillars.life = time.Hour
	host.Functions = orchestrate.NewRegistry(Functions(b.Roster)...)
	b.call = orchestrate.Call{Host: host, Context: orchestrate.Context{Opts: value.NewMap(value.F("id", value.Str("master")))}}
}

// serve returns a client for each minion, over a connection of its own.
func (b *bench) serve() map[string]*wire.Client {
	server, err := wire.NewServer(b.server.Conn)
	require.NoError(b.t, err)
	require.NoError(b.t, b.server.Conn.Flush())
	server.Accepted = b.options.Keys.IsAccepted
	b.Serve(server)
	var wg sync.WaitGroup
	wg.Go(func() { server.Run(b.t.Context()) })
	b.t.Cleanup(wg.Wait)
	clients := map[string]*wire.Client{}
	for _, id := range b.options.Keys.Accepted() {
		conn, err := nats.Connect(b.server.Addr().String(), nats.Name(id), nats.CustomInboxPrefix(wire.Direct.Inbox(id)),
			nats.RootCAs(filepath.Join(b.dir, pki.CertFile)))
		require.NoError(b.t, err)
		b.t.Cleanup(conn.Close)
		clients[id] = wire.NewClient(conn, id, time.Minute)
	}
	return clients
}

func (b *bench) put(id, grains string) {
	require.NoError(b.t, b.Put(b.t.Context(), id, Minion{Grains: valuetest.Map(b.t, grains), Version: "1", Boot: "a"}))
}

func (b *bench) writePillar(text string) {
	require.NoError(b.t, os.WriteFile(filepath.Join(b.dir, "pillar", "all.sls"), []byte(text), 0o600))
}

func (b *bench) logged() string {
	text, err := os.ReadFile(filepath.Join(b.dir, "log"))
	require.NoError(b.t, err)
	return string(text)
}

func (b *bench) resolve(tgt, kind string) []string {
	b.t.Helper()
	ids, _, err := b.Resolve(b.t.Context(), value.Str(tgt), kind, "")
	require.NoError(b.t, err)
	return ids
}

func (b *bench) try(fun, kwargs string) (orchestrate.Result, error) {
	return b.call.Invoke(b.t.Context(), orchestrate.Runner, fun, value.List{}, valuetest.Map(b.t, kwargs))
}

// runner calls a function, and checks what it returns. Both are YAML.
func (b *bench) runner(fun, kwargs, want string) {
	b.t.Helper()
	result, err := b.try(fun, kwargs)
	require.NoError(b.t, err)
	b.equal(want, result.Value)
}

func (b *bench) equal(want string, got value.Value) {
	b.t.Helper()
	assert.JSONEq(b.t, string(value.JSON(valuetest.YAML(b.t, want))), string(value.JSON(got)))
}

func (b *bench) writes() uint64 {
	js, err := jetstream.New(b.server.Conn)
	require.NoError(b.t, err)
	stream, err := js.Stream(b.t.Context(), "KV_"+bucketName)
	require.NoError(b.t, err)
	return stream.CachedInfo().State.LastSeq
}
