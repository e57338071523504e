package fileserver

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/internal/wire/wiretest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a master, with the environments base and dev, on a real bus.
type rig struct {
	t      *testing.T
	dir    string
	tree   *tree.Tree
	master *wiretest.Master
	// calls counts what has reached the master, and before, if set, runs ahead of each.
	calls  atomic.Int64
	before atomic.Pointer[func(call int64)]
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{t: t, dir: t.TempDir()}
	r.tree = tree.New([]tree.Env{{Name: "base", Dirs: []string{r.path("base")}}, {Name: "dev", Dirs: []string{r.path("dev")}}})
	r.master = wiretest.Start(t, func(server *wire.Server) {
		server.Accepted = func(string) bool {
			if n, before := r.calls.Add(1), r.before.Load(); before != nil {
				(*before)(n)
			}
			return true
		}
		Serve(server, r.tree)
	})
	return r
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

// at runs do ahead of the nth call from now, and holds up the master meanwhile.
func (r *rig) at(n int64, do func()) {
	n += r.calls.Load()
	r.before.Store(new(func(call int64) {
		if call == n {
			do()
		}
	}))
}

func (r *rig) put(name, text string) {
	require.NoError(r.t, os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	require.NoError(r.t, os.WriteFile(r.path(name), []byte(text), 0o644))
}

// putRandom replaces a file with random bytes, and returns their hash.
func (r *rig) putRandom(name string, size int64, seed byte) string {
	r.put(name+".new", "")
	file, err := os.Create(r.path(name + ".new"))
	require.NoError(r.t, err)
	digest, err := hashOf(io.TeeReader(io.LimitReader(rand.NewChaCha8([32]byte{seed}), size), file))
	require.NoError(r.t, err)
	require.NoError(r.t, file.Close())
	require.NoError(r.t, os.Rename(file.Name(), r.path(name)))
	return digest
}

func hashOf(r io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, r)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// minion is one process's client. All of a rig's share their cache.
type minion struct {
	*Client
	t    *testing.T
	conn *nats.Conn
}

func (r *rig) minion() minion {
	conn := r.master.Dial("web1", nats.Name(wire.Name(wire.Caller, "web1")), nats.MaxReconnects(-1), nats.ReconnectBufSize(-1),
		nats.ReconnectWait(10*time.Millisecond), nats.ReconnectJitter(0, 0))
	client := wire.NewClient(conn, "web1", time.Minute)
	conn.SetDisconnectErrHandler(func(*nats.Conn, error) { client.Use(nil) })
	conn.SetReconnectHandler(client.Use)
	return minion{NewClient(client, r.path("cache")), r.t, conn}
}

// read returns the hash of what Open gives.
func (m minion) read(ctx context.Context, name string) (string, error) {
	file, err := m.Open(ctx, "base", name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return hashOf(file)
}

func (m minion) mustRead(name string) string {
	m.t.Helper()
	digest, err := m.read(m.t.Context(), name)
	require.NoError(m.t, err)
	return digest
}

func (m minion) text(name string) string {
	m.t.Helper()
	src, err := m.Load(m.t.Context(), "", name)
	require.NoError(m.t, err)
	return src.Text
}

// cost returns the round trips that do makes, and the bytes that they bring.
func (m minion) cost(do func()) (trips, bytes int) {
	before := m.conn.Stats()
	do()
	after := m.conn.Stats()
	return int(after.OutMsgs - before.OutMsgs), int(after.InBytes - before.InBytes)
}
