package roster

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/spelling"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/value"
)

func TestGrainsAreOutsideText(t *testing.T) {
	b := newBench(t)
	require.NoError(t, b.Put(t.Context(), "web1", Minion{Version: "2", Boot: "b", Grains: value.NewMap(
		value.F("id", value.Str("db1")),
		value.F("quoted", value.NewList(value.MarkedStr("x", spelling.Backslashed))),
		value.F("token", value.MarkedStr("x", value.Secret)),
	)}))
	b.open(fleet{"web1"})
	m, ok := b.Get("web1")
	require.True(t, ok)
	assert.Equal(t, []string{"2", "b"}, []string{m.Version, m.Boot})
	assert.Equal(t, outside("web1"), m.Grains.Get("id"))
	assert.Equal(t, value.Outside, value.Marks(m.Grains.Get("quoted")))
	assert.Equal(t, value.Outside|value.Secret, value.Marks(m.Grains.Get("token")))
}

func TestPutWritesOnlyWhatItShould(t *testing.T) {
	b := newBench(t)
	before := b.writes()
	b.put("db1", "{role: db, ipv4: [10.0.1.1]}")
	require.ErrorContains(t, b.Put(t.Context(), "stranger", Minion{}), "no accepted key")
	large := value.NewMap(value.F("x", value.Str(strings.Repeat("x", maxGrains))))
	require.ErrorContains(t, b.Put(t.Context(), "db1", Minion{Grains: large}), "may take 256 KiB, and this would be 257 KiB")
	require.NoError(t, b.Forget(t.Context(), "stranger"))
	assert.Equal(t, before, b.writes())
}

func TestDataGoesWithItsKey(t *testing.T) {
	b := newBench(t)
	for _, id := range []string{"db1", "web1", "web2"} {
		_, err := b.putMine(t.Context(), id, wire.MineChange{Set: valuetest.Map(t, "a: 1")})
		require.NoError(t, err)
	}
	require.NoError(t, b.Forget(t.Context(), "web1"))
	b.open(fleet{"db1", "web1"})
	b.open(fleet{"db1", "web1", "web2"})
	b.runner("cache.grains", "{}", "{db1: {id: db1, role: db, ipv4: [10.0.1.1]}, web1: {}, web2: {}}")
	b.runner("cache.mine", "{}", "{db1: {a: 1}, web1: {}, web2: {}}")
}

func TestResolve(t *testing.T) {
	b := newBench(t)
	for _, c := range []struct{ tgt, kind, delimiter, ids, unknown string }{
		{"*", "", "", "db1 web1 web2", ""},
		{"web2", "glob", "", "web2", ""},
		{"nobody", "glob", "", "", ""},
		{"web2,nobody,db1,web2", "list", "", "db1 web2", "nobody"},
		{"L@web1,nobody", "compound", "", "web1", "nobody"},
		{`.*1`, "pcre", "", "db1 web1", ""},
		{"role:w*", "grain", "", "web1 web2", ""},
		{"url|http://x", "grain", "|", "web2", ""},
		{"10.0.0.0/24", "ipcidr", "", "web1", ""},
		{"role:db", "pillar", "", "db1", ""},
		{"front", "nodegroup", "", "web1 web2", ""},
		{"G@role:web and not I@me:web1", "compound", "", "web2", ""},
	} {
		ids, unknown, err := b.Resolve(t.Context(), value.Str(c.tgt), c.kind, c.delimiter)
		require.NoError(t, err, c.tgt)
		assert.Equal(t, c.ids, strings.Join(ids, " "), c.tgt)
		assert.Equal(t, c.unknown, strings.Join(unknown, " "), c.tgt)
	}
	_, _, err := b.Resolve(t.Context(), outside("*"), "glob", "")
	require.ErrorIs(t, err, guard.ErrOutside)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	b.put("db1", "role: other")
	_, _, err = b.Resolve(ctx, value.Str("role:other"), "pillar", "")
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, []string{"db1"}, b.resolve("role:other", "pillar"))
}

func TestPillarIsRememberedBriefly(t *testing.T) {
	b := newBench(t)
	clients := b.serve()
	assert.Empty(t, b.resolve("role:new", "pillar"))
	b.writePillar("role: new")
	assert.Empty(t, b.resolve("role:new", "pillar"))

	b.runner("cache.clear_pillar", "tgt: db1", "true")
	_, err := wire.GetPillar.Call(t.Context(), clients["web1"], wire.PillarRequest{Refresh: true})
	require.NoError(t, err)
	assert.Equal(t, []string{"db1", "web1"}, b.resolve("role:new", "pillar"))

	b = newBench(t)
	b.pillars.life = time.Millisecond
	assert.Empty(t, b.resolve("role:new", "pillar"))
	b.writePillar("role: new")
	assert.Eventually(t, func() bool { return len(b.resolve("role:new", "pillar")) == 3 }, time.Minute, time.Millisecond)
}

func TestFailedPillar(t *testing.T) {
	b := newBench(t)
	b.writePillar("role: x\n{% if grains['id'] == 'db1' %}{{ hunter2 }}{% endif %}")
	assert.Equal(t, []string{"web1", "web2"}, b.resolve("role:x", "pillar"))
	assert.Equal(t, []string{"web1", "web2"}, b.resolve("not I@role:db", "compound"))
	assert.Equal(t, 1, strings.Count(b.logged(), "minion=db1"))
	_, err := b.try("cache.pillar", "{}")
	require.ErrorContains(t, err, "minion db1")

	_, err = wire.GetPillar.Call(t.Context(), b.serve()["db1"], wire.PillarRequest{})
	require.ErrorContains(t, err, "all.sls:2")
	assert.NotContains(t, err.Error(), "hunter2")
	assert.Equal(t, 2, strings.Count(b.logged(), "minion=db1"))
	assert.Contains(t, b.logged(), "hunter2")
}

func TestPillarIsForTheProvenID(t *testing.T) {
	b := newBench(t)
	got, err := wire.GetPillar.Call(t.Context(), b.serve()["web1"], wire.PillarRequest{Grains: valuetest.Map(t, `{id: db1, role: "a\nadmin: true"}`)})
	require.NoError(t, err)
	b.equal(`{me: web1, role: "a\nadmin: true"}`, got.Data)
}

func TestRunners(t *testing.T) {
	b := newBench(t)
	b.runner("cache.pillar", "{tgt: 'role:db', tgt_type: grain}", "db1: {me: db1, role: db}")
	b.runner("pillar.show_pillar", "minion: web1", "{me: web1, role: web}")
	b.runner("pillar.show_pillar", "{minion: web1, role: cache}", "{me: web1, role: cache}")
	b.runner("pillar.show_pillar", "{}", "{me: '*', role: none}")
	_, err := b.try("pillar.show_pillar", "minion: ../x")
	require.ErrorContains(t, err, "must be printable")
	_, err = b.try("cache.clear_all", "{}")
	require.ErrorContains(t, err, "tgt is missing")

	b.call.Test = true
	b.runner("cache.clear_all", "tgt: '*'", "true")
	b.call.Test = false
	b.runner("cache.clear_grains", "tgt: web1", "true")
	b.runner("cache.clear_all", "tgt: db1", "true")
	assert.Equal(t, []string{"web2"}, b.resolve("role:*", "grain"))
	for _, tgt := range []string{"not G@role:db", "not I@role:db", "not S@10.0.1.0/24", "not not G@role:web", "not ( G@role:db and * )"} {
		assert.Equal(t, []string{"web2"}, b.resolve(tgt, "compound"), tgt)
	}
	assert.Equal(t, []string{"web1", "web2"}, b.resolve("G@role:db or not db*", "compound"), "the id alone decides")
	cleared, _ := b.Get("db1")
	assert.Equal(t, []any{0, "a"}, []any{cleared.Grains.Len(), cleared.Boot})
}

// BenchmarkFleet resolves targets among 10,000 minions with 70 grains each, and
// reports the memory that they take.
func BenchmarkFleet(b *testing.B) {
	bench := newBench(b)
	var ids fleet
	for i := range 10_000 {
		ids = append(ids, fmt.Sprintf("web%05d.example.com", i))
	}
	bench.open(ids)
	bench.pillars.life = pillarLife
	before := heap()
	for i, id := range ids {
		text := fmt.Sprintf("cpu_flags: [%s]\nipv4: [127.0.0.1, 10.0.%d.%d]\nrole: r%d\n", strings.Repeat("avx512, ", 120), i/256, i%256, i%10)
		for n := range 52 {
			text += fmt.Sprintf("common%d: the same everywhere\n", n)
		}
		for n := range 10 {
			text += fmt.Sprintf("own%d: %d.%s\n", n, n, id)
		}
		for n := range 5 {
			text += fmt.Sprintf("interfaces%d: {lo: [127.0.0.1], eth0: [%d.%s]}\n", n, n, id)
		}
		bench.put(id, text)
	}
	size := float64(heap()-before) / (1 << 20)
	for _, c := range [][2]string{{ids[7], "list"}, {"web0*", "glob"}, {"role:r1", "grain"}, {"role:r1", "pillar"}} {
		b.Run(c[1], func(b *testing.B) {
			for b.Loop() {
				require.NotEmpty(b, bench.resolve(c[0], c[1]))
			}
			b.ReportMetric(size, "MiB")
		})
	}
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			bench.open(ids)
		}
	})
}

func heap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}
