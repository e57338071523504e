package mine_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/modules/mine"
	"github.com/natron/natron/internal/modules/test"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/internal/wire/wiretest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type rig struct {
	*orchestrate.Call
	log     wiretest.Log
	changes chan wire.MineChange
	queries chan wire.MineQuery
}

func newRig(t *testing.T) *rig {
	r := &rig{changes: make(chan wire.MineChange, 10), queries: make(chan wire.MineQuery, 10)}
	stored := valuetest.Map(t, "{ip: {web1: 10.0.0.1, web2: 10.0.0.2}, site: {web1: east}}")
	m := wiretest.Start(t, func(s *wire.Server) {
		wire.PutMine.Serve(s, func(_ context.Context, _ string, c wire.MineChange) (wire.Nothing, error) {
			r.changes <- c
			return wire.Nothing{}, nil
		})
		wire.GetMine.Serve(s, func(_ context.Context, _ string, q wire.MineQuery) (wire.MineData, error) {
			r.queries <- q
			return wire.MineData{Data: stored}, nil
		})
	})
	client := wire.NewClient(m.Dial("web1"), "web1", wiretest.Patience)
	r.Call = calltest.NewCall(slices.Concat(mine.Functions(client, r.log.Logger()), test.Functions("1"))...)
	r.Opts = valuetest.Map(t, "{id: web1}")
	return r
}

func TestUpdateTakesEveryForm(t *testing.T) {
	r := newRig(t)
	calltest.Script(t, r.Call, "mine.update() => null\nmine.valid() => null")
	assert.Empty(t, r.changes)

	r.Opts = valuetest.Map(t, "mine_functions: {test.echo: [settings]}")
	r.Pillar = valuetest.Map(t, `mine_functions:
  test.echo: [pillar]
  test.ping:
  test.kwarg: {a: 1, allow_tgt: 'web*'}
  listed: [{mine_function: test.arg}, 1, {b: 2}, {allow_tgt: 'role:db'}, {allow_tgt_type: grain}]
  mapped: {mine_function: test.echo, text: hi}
  no.such: []
  test.exception: []
  mine.update: []`)
	calltest.Script(t, r.Call, "mine.update(clear: true) => true")
	change := <-r.changes
	assert.True(t, change.Clear)
	assert.JSONEq(t, `{"test.echo": "settings", "test.ping": true, "test.kwarg": {"a": 1},
		"listed": {"args": [1], "kwargs": {"b": 2}}, "mapped": "hi"}`, change.Set.String())
	assert.JSONEq(t, `{"test.kwarg": {"tgt": "web*", "tgt_type": "glob"}, "listed": {"tgt": "role:db", "tgt_type": "grain"}}`, change.Allow.String())
	for _, name := range []string{"no.such", "test.exception", "mine.update"} {
		assert.Contains(t, r.log.String(), name)
	}

	calltest.Script(t, r.Call, "mine.update(mine_functions: [test.true]) => true")
	assert.JSONEq(t, `{"test.true": true}`, (<-r.changes).Set.String())

	r.Pillar = valuetest.Map(t, "mine_functions: {no.such: [], alias: [{mine_function: test.arg}, 1, {b: 2}]}")
	calltest.Script(t, r.Call, "mine.valid() => {alias: {test.arg: [1, {b: 2}]}, test.echo: [settings]}")
}

func TestChanges(t *testing.T) {
	r := newRig(t)
	calltest.Script(t, r.Call, `
		mine.send(site, east, mine_function: test.echo, allow_tgt: db1) => true
		mine.delete(site) => true
		mine.flush() => true
		mine.send(no.such) !! unknown function
		mine.send(«test.ping») !! trusted`)
	sent := <-r.changes
	assert.JSONEq(t, `{"site": "east"}`, sent.Set.String())
	assert.True(t, sent.Allow.Has("site"))
	assert.Equal(t, wire.MineChange{Delete: []string{"site"}}, <-r.changes)
	assert.Equal(t, wire.MineChange{Clear: true}, <-r.changes)
	assert.Empty(t, r.changes)
}

func TestGet(t *testing.T) {
	r := newRig(t)
	got := calltest.Value(t, r.Call, "mine.get(«east», ip, tgt_type: grain)")
	assert.Equal(t, value.Outside, value.Marks(got))
	assert.Equal(t, wire.MineQuery{Target: value.MarkedStr("east", value.Outside), TargetType: "grain", Names: []string{"ip"}}, <-r.queries)
	calltest.Script(t, r.Call, `
		mine.get('*', ip) => {web1: 10.0.0.1, web2: 10.0.0.2}
		mine.get('*', ip, exclude_minion: true) => {web2: 10.0.0.2}
		mine.get('*', never) => {}
		mine.get('*', [site]) => {site: {web1: east}}
		mine.get('*', 'site,never') => {site: {web1: east}}
		mine.get('*', '«site,ip»') !! trusted`)
}
