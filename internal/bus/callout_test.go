package bus

import (
	"context"
	"log/slog"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/pki"
)

// dialSeparateServer starts a server with the settings that natron writes, and connects as a master.
func dialSeparateServer(t *testing.T) *Remote {
	t.Helper()
	key := func(kind nkeys.PrefixByte) nkeys.KeyPair {
		pair, err := nkeys.CreatePair(kind)
		require.NoError(t, err)
		return pair
	}
	keys := Keys{Master: key(nkeys.PrefixByteUser), System: key(nkeys.PrefixByteUser), Issuer: key(nkeys.PrefixByteAccount)}
	settings, err := ServerSettings(keys, "", "")
	require.NoError(t, err)
	authority, err := pki.Open(t.TempDir())
	require.NoError(t, err)

	options := &server.Options{}
	require.NoError(t, options.ProcessConfigString(regexp.MustCompile(`(?m)^tls .*`).ReplaceAllString(settings, "")))
	options.Host, options.Port, options.NoSigs = "127.0.0.1", server.RANDOM_PORT, true
	options.JetStream, options.StoreDir, options.TLSTimeout = true, t.TempDir(), tlsSeconds
	options.TLSConfig, err = authority.ServerConfig()
	require.NoError(t, err)
	s, err := server.NewServer(options)
	require.NoError(t, err)
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	require.True(t, s.ReadyForConnections(time.Minute))

	r, err := Dial(t.Context(), RemoteConfig{
		Servers: []string{s.Addr().String()}, TLS: authority.ClientConfig(), Keys: keys, Reconnected: func() {}, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, r.Close()) })
	return r
}

func TestALoginThatARevocationOvertakesIsExpelled(t *testing.T) {
	r := dialSeparateServer(t)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer stop()
	idle := r.Front.NumSubscriptions()
	wg.Go(func() {
		assert.NoError(t, r.Admit(ctx, func(login Login) (Grant, bool) {
			r.Expel(login.Name)
			// Once a later question is answered, that one has found nobody.
			_, err := r.system.RequestWithContext(ctx, "$SYS.REQ.SERVER.PING.CONNZ", nil)
			return Grant{}, err == nil
		}))
	})
	require.Eventually(t, func() bool { return r.Front.NumSubscriptions() > idle && r.Front.Flush() == nil }, time.Minute, time.Millisecond)

	key, err := nkeys.CreateUser()
	require.NoError(t, err)
	public, err := key.PublicKey()
	require.NoError(t, err)
	closed := make(chan struct{})
	conn, err := nats.Connect(r.config.Servers[0], nats.Secure(r.config.TLS), nats.Name("web1"), nats.Nkey(public, key.Sign),
		nats.Timeout(time.Minute), nats.NoReconnect(), nats.ClosedHandler(func(*nats.Conn) { close(closed) }))
	require.NoError(t, err)
	defer conn.Close()
	select {
	case <-closed:
	case <-ctx.Done():
		assert.Fail(t, "the connection stays")
	}
}
