package roster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/value"
)

// miners are a bench's minions, calling over the wire.
type miners struct {
	*bench
	clients map[string]*wire.Client
}

func newMiners(t *testing.T) miners {
	t.Helper()
	b := newBench(t)
	return miners{b, b.serve()}
}

func (m miners) change(id string, change wire.MineChange) error {
	_, err := wire.PutMine.Call(m.t.Context(), m.clients[id], change)
	return err
}

func (m miners) send(id, set, allow string) {
	m.t.Helper()
	require.NoError(m.t, m.change(id, wire.MineChange{Set: valuetest.Map(m.t, set), Allow: valuetest.Map(m.t, allow)}))
}

func (m miners) query(id, tgt, kind string) (value.Map, error) {
	got, err := wire.GetMine.Call(m.t.Context(), m.clients[id], wire.MineQuery{Target: valuetest.YAML(m.t, tgt), TargetType: kind, Names: []string{"ip"}})
	return got.Data, err
}

func (m miners) sees(id, tgt, kind, want string) {
	m.t.Helper()
	got, err := m.query(id, tgt, kind)
	require.NoError(m.t, err)
	m.equal(want, got.Get("ip"))
}

func TestMine(t *testing.T) {
	m := newMiners(t)
	m.send("web1", "{ip: one, disks: [a]}", "{}")
	m.send("web2", "ip: null", "{}")
	m.sees("db1", "'*'", "", "{web1: one, web2: null}")
	got, err := m.query("db1", "web1", "")
	require.NoError(t, err)
	assert.True(t, value.Identical(value.Marked(got, value.Outside), got))

	m.runner("mine.get", "{tgt: 'role:web', fun: disks, tgt_type: grain}", "web1: [a]")
	m.runner("mine.get", "{tgt: '*', fun: never}", "{}")
	m.runner("mine.get", "{tgt: web1, fun: 'ip,disks,never'}", "{ip: {web1: one}, disks: {web1: [a]}}")
	m.runner("mine.get", "{tgt: web1, fun: [ip]}", "ip: {web1: one}")

	before := m.writes()
	m.send("web1", "ip: one", "{}")
	require.NoError(t, m.change("db1", wire.MineChange{Clear: true}))
	assert.Equal(t, before, m.writes())

	require.NoError(t, m.change("web1", wire.MineChange{Delete: []string{"ip"}}))
	require.NoError(t, m.change("web2", wire.MineChange{Clear: true, Set: valuetest.Map(t, "new: 1")}))
	m.runner("cache.mine", "tgt: web*", "{web1: {disks: [a]}, web2: {new: 1}}")
	m.runner("cache.clear_mine", "tgt: web1", "true")
	m.runner("cache.mine", "tgt: web*", "{web1: {}, web2: {new: 1}}")
}

func TestAllowTgt(t *testing.T) {
	m := newMiners(t)
	m.send("db1", "ip: db", "ip: {tgt: 'role:web', tgt_type: pillar}")
	m.send("web1", "ip: one", "ip: {tgt: db*}")
	m.send("web1", "other: 1", "{}")
	m.sees("web2", "'*'", "", "db1: db")
	m.sees("db1", "'*'", "", "web1: one")
	m.runner("mine.get", "{tgt: '*', fun: ip}", "{}")

	m.writePillar("peers: {{ salt['mine.get']('*', 'ip', exclude_minion=True) | json }}")
	m.runner("pillar.show_pillar", "minion: db1", "peers: {web1: one}")
	m.runner("pillar.show_pillar", "minion: web2", "peers: {}")

	m.send("web1", "ip: open", "{}")
	m.runner("mine.get", "{tgt: '*', fun: ip}", "web1: open")
	m.runner("pillar.show_pillar", "minion: web1", "peers: {}")

	for allow, says := range map[string]string{
		"ip: web*": "allow_tgt of ip", "ip: {}": "allow_tgt of ip", "ip: {tgt: x, tgt_type: gran}": "unknown type",
		"ip: {tgt: 'role:w*', tgt_type: pillar}": "exact values",
	} {
		require.ErrorContains(t, m.change("web1", wire.MineChange{Set: valuetest.Map(t, "ip: x"), Allow: valuetest.Map(t, allow)}), says)
	}
}

func TestMinionsCannotProbePillar(t *testing.T) {
	m := newMiners(t)
	m.send("web1", "ip: one", "{}")
	for _, c := range [][2]string{
		{"role:w*", "pillar"}, {"role:[a-z]eb", "pillar"}, {"role:web", "pillar_pcre"},
		{"web1 and I@role:we?", "compound"}, {"not J@role:w", "compound"}, {"J|@role|w", "compound"},
		{`"web1\tand\tI|@role|w*"`, "compound"}, {`"I@role:\u00a0*"`, "compound"}, {`[web1, and, "I@role:a \n*"]`, "compound"},
	} {
		_, err := m.query("db1", c[0], c[1])
		require.ErrorContains(t, err, "only by exact values", c[0])
	}
	m.sees("db1", "role:web", "pillar", "web1: one")
	m.sees("db1", "role:w*", "pillar_exact", "{}")
	m.sees("db1", "I@role:web and web*", "compound", "web1: one")
	m.sees("db1", "front", "nodegroup", "web1: one")
	m.runner("mine.get", "{tgt: 'role:w*', fun: ip, tgt_type: pillar}", "web1: one")
}

func TestPillarFileCannotTargetByPillar(t *testing.T) {
	m := newMiners(t)
	m.writePillar("peers: {{ salt['mine.get']('role:web', 'ip', 'pillar') | json }}")
	_, err := m.try("cache.pillar", "tgt: db1")
	assert.ErrorContains(t, err, "a pillar file cannot ask for pillar")
}

func TestMineIsBounded(t *testing.T) {
	m := newMiners(t)
	half := value.Str(strings.Repeat("x", maxMine/2))
	require.NoError(t, m.change("web1", wire.MineChange{Set: value.NewMap(value.F("a", half))}))
	require.ErrorContains(t, m.change("web1", wire.MineChange{Set: value.NewMap(value.F("b", half))}), "may take 512 KiB")

	var many value.MapBuilder
	for i := range maxEntries {
		many.Set(fmt.Sprint(i), nil)
	}
	require.ErrorContains(t, m.change("web1", wire.MineChange{Set: many.Map()}), "1000 entries")
	stored, _ := m.mines.get("web1")
	assert.Equal(t, 1, stored.Entries.Len())

	_, err := wire.GetMine.Call(t.Context(), m.clients["db1"], wire.MineQuery{Target: value.Str("*"), Names: make([]string, maxNames+1)})
	assert.ErrorContains(t, err, "the limit is 100")
}
