package bucket

import (
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/pack"
	"github.com/natron/natron/internal/seal"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/value"
)

func start(t *testing.T, dir string) *bus.Server {
	t.Helper()
	server, err := bus.Start(bus.Config{Dir: dir, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	return server
}

func load(t *testing.T, server *bus.Server, kind string) (*Bucket[string], map[string]string) {
	t.Helper()
	b, err := Open[string](t.Context(), store.Store{Conn: server.Conn}, "TEST", kind, nil)
	require.NoError(t, err)
	records := map[string]string{}
	require.NoError(t, b.Load(t.Context(), func(id, record string) { records[id] = record }))
	return b, records
}

func TestRecordsOutlastARestart(t *testing.T) {
	dir := t.TempDir()
	server := start(t, dir)
	b, records := load(t, server, "a")
	assert.Empty(t, records)
	other, _ := load(t, server, "b")
	require.NoError(t, other.Put(t.Context(), "web", "other"))
	want := map[string]string{"web": "1", "web.evil": "2", "é>$": "3", strings.Repeat("x", 255): "4"}
	for id, record := range want {
		require.NoError(t, b.Put(t.Context(), id, "old"))
		require.NoError(t, b.Delete(t.Context(), id))
		require.NoError(t, b.Put(t.Context(), id, record))
	}
	require.NoError(t, b.Put(t.Context(), "gone", "5"))
	require.NoError(t, b.Delete(t.Context(), "gone"))
	require.NoError(t, server.Close())

	server = start(t, dir)
	defer server.Close()
	_, records = load(t, server, "a")
	assert.Equal(t, want, records)
}

func TestNewerFormatIsRefused(t *testing.T) {
	server := start(t, t.TempDir())
	defer server.Close()
	b, _ := load(t, server, "a")
	_, err := b.kv.Put(t.Context(), b.key("web"), b.codec.Marshal(&envelope[[]int]{Format + 1, []int{1}}))
	require.NoError(t, err)
	assert.ErrorContains(t, b.Load(t.Context(), nil), "TEST: the a of web: the record is in format 2, and this natron reads format 1")
}

func TestSecretsAreSealed(t *testing.T) {
	server := start(t, t.TempDir())
	defer server.Close()
	open := func() *Bucket[value.String] {
		key, err := seal.Open(filepath.Join(t.TempDir(), "key"))
		require.NoError(t, err)
		b, err := Open[value.String](t.Context(), store.Store{Conn: server.Conn}, "TEST", "a", key)
		require.NoError(t, err)
		return b
	}
	b, secret := open(), value.MarkedStr("hunter2", value.Secret)
	require.NoError(t, b.Put(t.Context(), "web", secret))
	stored, err := b.kv.Get(t.Context(), b.key("web"))
	require.NoError(t, err)
	assert.NotContains(t, string(stored.Value()), "hunter2")

	var got value.String
	require.NoError(t, b.Load(t.Context(), func(_ string, s value.String) { got = s }))
	assert.Equal(t, secret, got)
	assert.ErrorIs(t, open().Load(t.Context(), nil), pack.ErrWrongKey)
}
