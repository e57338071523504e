package keys

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/pki"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func newFleet(t *testing.T) *bench {
	t.Helper()
	b := newBench(t)
	for _, id := range []string{"web2", "Web3", "web1", "db1", "42"} {
		b.admit(id, "key-"+id)
	}
	b.wheel("key.accept", "match: [db*, 42]", "minions: ['42', db1]")
	b.said = nil
	return b
}

func TestListing(t *testing.T) {
	b := newFleet(t)
	all := "{minions: ['42', db1], minions_pre: [web1, web2, Web3], minions_rejected: [], minions_denied: [], local: [master.pub]}"
	b.wheel("key.list_all", "{}", all)
	b.wheel("key.list", "match: all", all)
	b.wheel("key.list", "match: unaccepted", "minions_pre: [web1, web2, Web3]")
	b.wheel("key.list", "match: acc", "minions: ['42', db1]")
	b.wheel("key.list", "match: rejected", "minions_rejected: []")
	b.wheel("key.list", "match: denied", "minions_denied: []")
	b.wheel("key.name_match", "match: ''", "{}")
	found := b.wheel("key.name_match", "match: 'web[12],web1,,db?,nobody'", "{minions: [db1], minions_pre: [web1, web2]}")
	assert.Equal(t, outside("db1"), found.Value.(value.Map).Get("minions").(value.List).At(0))

	b.wheel("key.finger", "match: db1", "minions: {db1: '"+pki.Fingerprint([]byte("key-db1"))+"'}")
	b.wheel("key.finger", "match: master*", "local: {master.pub: 'ma:st:er'}")
	b.wheel("key.finger_master", "hash_type: sha256", "local: {master.pub: 'ma:st:er'}")
}

func TestListsAreNotGlobs(t *testing.T) {
	b := newFleet(t)
	b.wheel("key.delete_dict", "match: {minions: ['*', web1]}", "minions_pre: [web1]")
	b.heard()
	b.wheel("key.reject_dict", "match: {minions_pre: web1, minions: [db1]}", "{minions: [db1], minions_rejected: [web1]}")
	b.heard("salt/key true reject web1")
}

func TestBadArguments(t *testing.T) {
	b := newFleet(t)
	for _, c := range []struct{ fun, kwargs, says string }{
		{"key.list", "match: web1", `got "web1", want accepted`},
		{"key.finger", "{match: db1, hash_type: md5}", "always sha256"},
		{"key.delete", "{}", "match"},
		{"key.delete", "match: null", "match"},
		{"key.delete", "match: {minions: [db1]}", "match"},
		{"key.delete_dict", "match: db1", "match"},
		{"key.delete_dict", "match: {minions: [db1], pending: [web1]}", "got the list pending"},
	} {
		_, err := b.try(c.fun, valuetest.Map(t, c.kwargs))
		require.ErrorContains(t, err, c.says, "%s %s", c.fun, c.kwargs)
	}
	b.heard()
}

func TestOutsideTextCannotWidenAMatch(t *testing.T) {
	b := newFleet(t)
	for _, match := range []value.Value{
		outside("*"), outside("web?"), outside("web[12]"), outside("web1,db1"), value.NewList(outside("*")),
		value.Concat(value.Str("web["), outside("!x"), value.Str("]")),
	} {
		_, err := b.try("key.delete", value.NewMap(value.F("match", match)))
		require.ErrorIs(t, err, guard.ErrOutside, "%v", match)
	}
	b.heard()
	_, err := b.try("key.accept", value.NewMap(value.F("match", value.Concat(value.Str("x,"), outside("We"), value.Str("*")))))
	require.NoError(t, err)
	b.heard("salt/key true accept Web3")
}

func TestTestModeChangesNothing(t *testing.T) {
	b := newFleet(t)
	b.call.Test = true
	before := b.writes()
	assert.Equal(t, orchestrate.WouldChange, b.wheel("key.accept", "match: web1", "minions: [web1]").Verdict)
	assert.Equal(t, orchestrate.OK, b.wheel("key.accept", "match: db1", "minions: [db1]").Verdict)
	b.wheel("key.reject", "match: web1", "minions_rejected: [web1]")
	b.wheel("key.delete", "match: '*'", "{}")
	b.heard()
	assert.Equal(t, before, b.writes())
	assert.Equal(t, []string{"42", "db1"}, b.Accepted())
}

func TestARunSendsItsOwnEvents(t *testing.T) {
	b := newFleet(t)
	b.call.Emit = func(_ context.Context, tag string, _ value.Map) error {
		b.say("the run's " + tag)
		return nil
	}
	b.wheel("key.accept", "match: web1", "minions: [web1]")
	b.heard("the run's salt/key")
}
