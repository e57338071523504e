package grains

import (
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/value"
)

func open(t *testing.T, dir string) *Store {
	t.Helper()
	settings, err := config.LoadMinion(dir)
	require.NoError(t, err)
	store, err := Open(&settings.Common, settings.GrainsFile, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	return store
}

func set(name string, v value.Value) func(value.Map) (value.Map, error) {
	return func(grains value.Map) (value.Map, error) { return grains.With(name, v), nil }
}

func pick(t *testing.T, grains value.Map, names ...string) string {
	t.Helper()
	values := make([]value.Value, len(names))
	for i, name := range names {
		values[i] = grains.Get(name)
	}
	return value.NewList(values...).String()
}

func TestDetect(t *testing.T) {
	grains := Detect("web1")
	host, err := os.Hostname()
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintf(`["web1",%q,%d]`, host, os.Getpid()), pick(t, grains, "id", "nodename", "pid"))
	assert.Equal(t, runtime.GOOS, strings.ToLower(fmt.Sprint(grains.Get("kernel"))))
	assert.Contains(t, fmt.Sprint(grains.Get("ipv4")), `"127.0.0.1"`)
	for _, name := range []string{"os", "os_family", "osarch", "cpuarch", "num_cpus", "mem_total", "fqdn", "virtual"} {
		assert.True(t, value.Truth(grains.Get(name)), name)
	}
}

func TestNamesComeFromFiles(t *testing.T) {
	d := &detector{root: fstest.MapFS{
		"etc/hosts":       {Data: []byte("127.0.0.1 localhost\n# 10.9.9.9 old.example.org web1\n10.0.0.1\tweb1.example.com web1 # us\n")},
		"etc/resolv.conf": {Data: []byte("nameserver 10.0.0.2\nnameserver fd00::2\nsearch a b\noptions ndots:2\ndomain\n")},
	}}
	d.names("web1")
	d.resolver()
	grains := d.grains.Map()
	assert.Equal(t, `["web1.example.com","web1","example.com",["10.0.0.1"]]`, pick(t, grains, "fqdn", "host", "domain", "fqdn_ip4"))
	assert.Equal(t, `[["10.0.0.2"],["fd00::2"],["a","b"],["ndots:2"]]`, pick(t, grains.Get("dns").(value.Map), "ip4_nameservers", "ip6_nameservers", "search", "options"))
}

func TestPrecedence(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/minion", []byte("id: web1\ngrains: {role: settings}"), 0o644))
	require.NoError(t, os.WriteFile(dir+"/grains", []byte("role: file\r\nos: Custom"), 0o644))
	assert.Equal(t, `["web1","settings","Custom","salt"]`, pick(t, open(t, dir).Grains(), "id", "role", "os", "master"))
}

func TestStoringAGrainOfTheSettingsWarns(t *testing.T) {
	var log strings.Builder
	settings := &config.Common{Grains: value.NewMap(value.F("role", value.Str("web")))}
	store, err := Open(settings, t.TempDir()+"/grains", slog.New(slog.NewTextHandler(&log, nil)))
	require.NoError(t, err)
	require.NoError(t, store.Update(set("role", value.Str("db"))))
	assert.Contains(t, log.String(), "grain=role")
}

func TestUpdatesLastWithTheirMarks(t *testing.T) {
	dir := t.TempDir()
	store := open(t, dir)
	const awkward = "a: b\n# 'c' \"d\""
	require.NoError(t, store.Update(set("note", value.MarkedStr(awkward, value.Outside))))
	require.NoError(t, store.Update(set("token", value.MarkedStr("t0p", value.Secret))))
	require.NoError(t, store.Update(set("version", value.Str("1.10"))))
	require.NoError(t, store.Update(set("gone", value.Int(1))))
	require.NoError(t, store.Update(func(grains value.Map) (value.Map, error) { return grains.Without("gone"), nil }))
	assert.Len(t, store.Changed(), 1)

	want := value.NewMap(
		value.F("note", value.MarkedStr(awkward, value.Outside)), value.F("token", value.MarkedStr("t0p", value.Secret)), value.F("version", value.Str("1.10")))
	reopened := open(t, dir)
	assert.Equal(t, want.Len(), reopened.stored.Len())
	for name, v := range want.All() {
		assert.Equal(t, v, reopened.Grains().Get(fmt.Sprint(name)))
	}
	info, err := os.Stat(dir + "/grains")
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestStoresThatShareAFileLoseNothing(t *testing.T) {
	dir := t.TempDir()
	var group sync.WaitGroup
	for i := range 8 {
		store := open(t, dir)
		group.Go(func() { assert.NoError(t, store.Update(set(fmt.Sprint("g", i), value.Int(i)))) })
	}
	group.Wait()
	assert.Equal(t, 8, open(t, dir).stored.Len())
}

func TestABrokenFileIsNotOverwritten(t *testing.T) {
	dir := t.TempDir()
	store := open(t, dir)
	require.NoError(t, os.WriteFile(dir+"/grains", []byte("a: 1\nb: [\n"), 0o644))
	require.ErrorContains(t, store.Update(set("c", nil)), "grains:2")
	require.ErrorContains(t, store.Refresh(), "grains:2")

	require.NoError(t, os.WriteFile(dir+"/grains", []byte("a: 1\n"), 0o644))
	require.NoError(t, store.Refresh())
	assert.Equal(t, value.Int(1), store.Grains().Get("a"))
}

func BenchmarkDetect(b *testing.B) {
	for b.Loop() {
		Detect("web1")
	}
}
