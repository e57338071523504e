package grains

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/grains"
	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/orchestrate"
)

const sample = "{id: web1, role: web, tags: [edge, blue], app: {port: 80}, serialnumber: ABCD}"

// minion returns a call on a real store that starts with the sample in its file.
func minion(t *testing.T) (*orchestrate.Call, *grains.Store) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "grains")
	require.NoError(t, os.WriteFile(path, []byte(sample), 0o600))
	store, err := grains.Open(&config.Common{}, path, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	return calltest.NewCall(Functions(store)...), store
}

func TestReaders(t *testing.T) {
	call := calltest.NewCall(Functions(nil)...)
	call.Grains = valuetest.Map(t, sample)
	calltest.Script(t, call, `
		grains.get(tags:1) => blue
		grains.get(nope) => ''
		grains.get(nope, default: [1]) => [1]
		grains.item(id, nope) => {id: web1, nope: ''}
		grains.item(id, serialnumber, role, sanitize: true) => {id: MINION.DOMAINNAME, serialnumber: ABCX, role: web}
		grains.items() => `+sample+`
		grains.ls() => [app, id, role, serialnumber, tags]
		grains.has_value(app:port) => true
		grains.has_value('«app:port»') !! outside text
		grains.equals(app:port, '80') => true
		grains.filter_by({c: {a: 1, n: {x: 1}}, w*: {n: {z: 2}}}, role, {a: 3}, base: c) => {a: 3, n: {x: 1, z: 2}}
		grains.filter_by({green: g, blue: b}, tags) => b
		grains.filter_by({db: 1, other: 2}, role, default: other) => 2
		grains.filter_by({db: 1}, role) => null
		grains.filter_by({web: 1}, role, {a: 1}) !! both must be maps
		grains.filter_by({'«*»': 1, b: 2}, role) !! outside text
		grains.setval(a, 1) !! cannot be changed here
	`)
}

func TestChanges(t *testing.T) {
	call, store := minion(t)
	calltest.Script(t, call, `
		grains.setval(site, east) => {site: east}
		grains.setvals({a: 1, role: null}, destructive: true) => {a: 1, role: null}
		grains.set(app:db:host, x) => {comment: '', changes: {app: {port: 80, db: {host: x}}}, result: true}
		grains.set(app:port, 80) => {comment: Grain is already set, changes: {}, result: true}
		grains.set(app, 1) !! force=True
		grains.set(site, [a]) !! force=True
		grains.set(site:zone, 1) !! force=True
		grains.set(site:east, 1) => {comment: '', changes: {site: {east: 1}}, result: true}
		grains.append(tags, [blue, new]) => {tags: [edge, blue, new]}
		grains.append(tags, new) => The val new was already in the list tags
		grains.append(a, 2) !! not a list
		grains.append(a, 2, convert: true) => {a: [1, 2]}
		grains.remove(tags, edge) => {tags: [blue, new]}
		grains.remove(tags, edge) => The val edge was not in the list tags
		grains.set(tags:blue, 1) => {comment: '', changes: {tags: [{blue: 1}, new]}, result: true}
		grains.delval(app:port) => {comment: '', changes: {app: {port: null, db: {host: x}}}, result: true}
		grains.delkey(app:db) !! force=True
		grains.delkey(app:db, force: true) => {comment: '', changes: {app: {port: null}}, result: true}
		grains.delkey(never:was) => {comment: Grain does not exist, changes: {}, result: true}
	`)
	require.NoError(t, store.Refresh())
	assert.False(t, store.Grains().Has("role") || store.Grains().Has("never"))
	assert.JSONEq(t, `{"port":null}`, fmt.Sprint(store.Grains().Get("app")))
}

func TestStates(t *testing.T) {
	for _, c := range []struct{ state, dry, changes string }{
		{"grains.present(app:tls, value: true)", "{new: 'app:tls'}", "{app: {port: 80, tls: true}}"},
		{"grains.present(role, value: db)", "{changed: {role: db}}", "{role: db}"},
		{"grains.absent(role)", "{grain: role, value: null}", "{grain: role, value: null}"},
		{"grains.absent(tags, destructive: true, force: true)", "{deleted: tags}", "{deleted: tags}"},
		{"grains.list_present(tags, value: [blue, red])", "{new: [edge, blue]}", "{new: {tags: [edge, blue, red]}}"},
		{"grains.list_present(fresh, value: a)", "{new: ''}", "{new: {fresh: [a]}}"},
		{"grains.list_absent(tags, value: [red, edge])", "{deleted: [edge]}", "{deleted: [edge]}"},
		{"grains.append(role, value: db, convert: true)", "{added: db}", "{added: db}"},
	} {
		call, _ := minion(t)
		for _, pass := range []struct {
			test    bool
			verdict orchestrate.Verdict
			changes string
		}{{true, orchestrate.WouldChange, c.dry}, {false, orchestrate.OK, c.changes}, {false, orchestrate.OK, "{}"}, {true, orchestrate.OK, "{}"}} {
			call.Test = pass.test
			result, err := calltest.Invoke(t, call, orchestrate.State, c.state)
			require.NoError(t, err, c.state)
			assert.Equal(t, pass.verdict, result.Verdict, c.state)
			assert.Equal(t, valuetest.Map(t, pass.changes).String(), result.Changes.String(), c.state)
		}
	}
}

func TestStatesThatFail(t *testing.T) {
	call, store := minion(t)
	for _, state := range []string{
		"grains.exists(nope)", "grains.present(tags, value: x)", "grains.absent(app)", "grains.list_present(role, value: x)",
		"grains.list_absent(role, value: x)", "grains.append(nope, value: x)", "grains.append(role, value: x)",
	} {
		result, err := calltest.Invoke(t, call, orchestrate.State, state)
		require.NoError(t, err, state)
		assert.Equal(t, orchestrate.Failed, result.Verdict, state)
	}
	assert.Empty(t, store.Changed())
}
