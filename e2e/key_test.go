package e2e

import (
	"crypto/tls"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/pki"
	"github.com/natron/natron/internal/wire"
)

// offerKey connects as a minion with a new key, is refused, and returns the public key.
func (m *master) offerKey(id string) string {
	m.t.Helper()
	key, err := nkeys.CreateUser()
	require.NoError(m.t, err)
	public, err := key.PublicKey()
	require.NoError(m.t, err)
	_, err = nats.Connect(m.natsURL, nats.Name(wire.Name(wire.Caller, id)), nats.Nkey(public, key.Sign),
		nats.Secure(&tls.Config{InsecureSkipVerify: true}), nats.Timeout(patience))
	require.ErrorIs(m.t, err, nats.ErrAuthorization)
	return public
}

func TestKeyCommand(t *testing.T) {
	l := newLab(t)
	m := l.startMaster()
	public := m.offerKey("web1")
	m.offerKey("web2")
	m.offerKey("db1")
	refused := func(says string, args ...string) {
		t.Helper()
		r := l.natron(append([]string{"key"}, args...)...)
		assert.Equal(t, 1, r.code, args)
		assert.Contains(t, r.stderr, says, args)
	}

	refused("add -y", "-A")
	refused(`no key matches "nobody"`, "-d", "nobody", "-y")
	refused(`no key matches "nobody"`, "finger", "nobody")
	refused("want accepted, unaccepted", "-l", "web1")
	assert.Equal(t, "Accepted Keys:\nDenied Keys:\nUnaccepted Keys:\ndb1\nweb1\nweb2\nRejected Keys:\n", l.ok("key"))
	assert.Equal(t, "Unaccepted Keys:\nweb1:  "+pki.Fingerprint([]byte(public))+"\n", l.ok("key", "-f", "web1"))
	assert.Contains(t, l.ok("key", "-F", "master"), "Local Keys:\nmaster.pub:  ")

	assert.Equal(t, "The following keys are going to be accepted:\nUnaccepted Keys:\nweb1\nweb2\n"+
		"Key for minion web1 accepted.\nKey for minion web2 accepted.\n", l.ok("key", "accept", "web*", "-y"))
	refused("accepted already", "-a", "web1", "-y")
	refused("see the --include flags", "-r", "web2", "-y")
	assert.JSONEq(t, `{"minions_rejected": ["db1", "web2"]}`, l.ok("key", "-r", "web2,db1", "--include-accepted", "-y", "--out=json"))

	replacement := m.offerKey("web1")
	l.ok("key", "-ya", "web1", "--include-all")
	assert.JSONEq(t, `{"minions_rejected": ["db1"]}`, l.ok("key", "delete", "db1", "-y", "--out=json"))

	m.crash()
	l.startMaster()
	assert.JSONEq(t, `{"minions": {"web1": "`+replacement+`"}}`, l.ok("key", "-p", "web1", "--out=json"))
	assert.JSONEq(t, `{"minions": ["web1"], "minions_pre": [], "minions_rejected": ["web2"], "minions_denied": []}`,
		l.ok("key", "-L", "--out=json"))
	assert.Equal(t, "Accepted Keys:\nweb1\n", l.ok("key", "-l", "acc"))
	assert.Contains(t, l.ok("key", "-Dy"), "Key for minion web2 deleted.")
	assert.Equal(t, "Accepted Keys:\n", l.ok("key", "list", "accepted"))
}
