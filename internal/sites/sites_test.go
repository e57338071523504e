package sites

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/internal/wire/wiretest"
)

// oneKey has accepted the same key for every id.
type oneKey struct {
	key    string
	offers atomic.Int32
}

func (k *oneKey) IsAccepted(string) bool { return true }

func (k *oneKey) Admit(_ context.Context, _, key, _ string) bool {
	k.offers.Add(1)
	return key == k.key
}

func newKey(t *testing.T) string {
	pair, err := nkeys.CreateUser()
	require.NoError(t, err)
	public, err := pair.PublicKey()
	require.NoError(t, err)
	return public
}

func TestAMinionIsOfTheFirstSiteThatMatches(t *testing.T) {
	s := New(Config{Sites: []config.Site{{Name: "db", Minions: []string{"x", "*-db?"}}, {Name: "oslo", Minions: []string{"oslo-*"}}}})
	for id, want := range map[string]wire.Site{"oslo-db1": "db", "oslo-web1": "oslo", "web1": wire.Direct} {
		assert.Equal(t, want, s.Of(id), id)
	}
}

func TestEveryMasterHearsARelayAndOneAnswersForKeys(t *testing.T) {
	ctx, logger := t.Context(), slog.New(slog.DiscardHandler)
	relay, keys := wire.Relay{Site: "oslo", Key: newKey(t)}, &oneKey{key: newKey(t)}
	server, err := bus.Start(bus.Config{Dir: t.TempDir(), Logger: logger, Listen: &bus.Listen{Host: "127.0.0.1", Admit: func(bus.Login) (grant bus.Grant, ok bool) {
		grant.Publish, grant.Subscribe = relay.Subjects()
		return grant, true
	}}})
	require.NoError(t, err)
	var wg sync.WaitGroup
	t.Cleanup(func() { wg.Wait(); assert.NoError(t, server.Close()) })
	conn, err := nats.Connect(server.Addr().String(), nats.CustomInboxPrefix(relay.Inbox()))
	require.NoError(t, err)
	defer conn.Close()

	oslo := config.Site{Name: "oslo", Minions: []string{"oslo-*"}, Relays: []string{fingerprint(relay.Key), "absent"}}
	var masters []*Sites
	for range 2 {
		s := New(Config{Sites: []config.Site{oslo}, Conn: server.Front, Keys: keys, Logger: logger})
		assert.False(t, s.List()[0].Up)
		masters = append(masters, s)
		wg.Go(func() { assert.NoError(t, s.Run(ctx)) })
	}
	beat := func() (wire.KeyEpoch, error) {
		return wire.RelayBeat.Call(ctx, conn, relay, wire.RelayHeartbeat{ID: "gw\x1b1", Version: "1.2", Minions: 7})
	}
	require.Eventually(t, func() bool {
		_, err := beat()
		return err == nil && masters[0].List()[0].Up && masters[1].List()[0].Up
	}, wiretest.Patience, time.Millisecond)
	relays := masters[1].List()[0].Relays
	assert.Equal(t, []Relay{{oslo.Relays[0], "gw\uFFFD1", "1.2", 7, relays[0].Heard, true}, {Fingerprint: "absent"}}, relays)

	good, replaced := wire.Applicant{ID: "oslo-1", Key: keys.key}, wire.Applicant{ID: "oslo-1", Key: newKey(t)}
	outsider := wire.Applicant{ID: "web1", Key: keys.key}
	for applicant, want := range map[wire.Applicant]wire.Admission{good: {Admitted: true}, replaced: {}, outsider: {Outsider: true}} {
		got, err := wire.RelayAdmit.Call(ctx, conn, relay, applicant)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	revoked, err := wire.RelayCheck.Call(ctx, conn, relay, wire.Applicants{List: []wire.Applicant{replaced, outsider}})
	require.NoError(t, err)
	assert.Equal(t, []wire.Applicant{replaced, outsider}, revoked.List)
	assert.EqualValues(t, 3, keys.offers.Load(), "each question reaches one master, and an outsider's key none")

	for _, s := range masters {
		s.Revoke("oslo-1")
		s.Revoke("web1")
	}
	epoch, err := beat()
	require.NoError(t, err)
	assert.Equal(t, 1, epoch.Revocations)
}
