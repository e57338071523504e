package access

import (
	"context"
	"fmt"
	"hash/maphash"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/access/policy"
	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func open(t *testing.T) *Authority {
	logger := slog.New(slog.DiscardHandler)
	b, err := bus.Start(bus.Config{Dir: t.TempDir(), Logger: logger})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, b.Close()) })
	backend, err := policy.ParseBackend("sharedsecret", value.NewMap(value.F("*", value.Strings("@jobs"))), "right", "")
	require.NoError(t, err)
	a, err := Open(t.Context(), store.Store{Conn: b.Conn}, Options{
		Backends: map[string]*policy.Backend{"sharedsecret": backend}, LoginLife: time.Hour, Logger: logger,
		Emit: func(context.Context, string, value.Map) error { return nil },
	})
	require.NoError(t, err)
	return a
}

func TestExpiryEndsWhatIsBound(t *testing.T) {
	a := open(t)
	a.options.LoginLife = 20 * time.Millisecond
	token, id, err := a.Login(t.Context(), "sharedsecret", "ada", "right", "")
	require.NoError(t, err)
	ctx, release := id.Bind(t.Context())
	defer release()
	<-ctx.Done()
	_, err = a.Identify(token, "")
	require.ErrorContains(t, err, "expired")
	assert.Empty(t, a.Tokens())
}

func TestLoginsAreThrottledByUserAndByAddress(t *testing.T) {
	a := open(t)
	login := func(user, password, from string) error {
		_, err := a.Verify(t.Context(), "sharedsecret", user, password, from)
		return err
	}
	for range 2 * failureBurst {
		require.NoError(t, login("ada", "right", "127.0.0.1:1"), "successes are free")
	}
	for i := range 3 * failureBurst {
		require.Error(t, login("ada", "wrong", fmt.Sprintf("127.0.1.%d:1", i)))
		require.Error(t, login(fmt.Sprint("user", i), "wrong", fmt.Sprintf("[::%d]:1", i+1)))
	}
	require.ErrorIs(t, login("ada", "right", "127.0.0.1:1"), ErrThrottled)
	require.ErrorIs(t, login("bob", "right", "[::1]:2"), ErrThrottled)
}

func TestWrongTokensShutOutNoValidOne(t *testing.T) {
	a := open(t)
	token, _, err := a.Create(t.Context(), Owner("root"), Spec{User: "ada", Scopes: []string{"read"}, Life: time.Hour})
	require.NoError(t, err)
	for range 3 * failureBurst {
		_, err = a.Identify("wrong", "127.0.0.1:1")
	}
	require.ErrorIs(t, err, ErrThrottled)
	_, err = a.Identify(token, "127.0.0.1:1")
	assert.NoError(t, err)
}

func TestFailuresAreForgiven(t *testing.T) {
	l, now := &limiter{seed: maphash.MakeSeed()}, time.Unix(1e9, 0)
	for range failureBurst {
		require.False(t, l.blocked(now, "a"))
		l.fail(now, "a")
	}
	assert.True(t, l.blocked(now, "a"))
	assert.False(t, l.blocked(now.Add(failureCost), "a"))
}

func TestAuthorize(t *testing.T) {
	permits, err := policy.ParseScopes("runner", "exec:*:test.*")
	require.NoError(t, err)
	a, ada := new(Authority), Identity{User: "ada", permits: permits}
	job := value.NewMap(value.F("tgt", value.Str("*")))
	for _, c := range []struct {
		request orchestrate.Request
		want    error
	}{
		{orchestrate.Request{Kind: orchestrate.Runner, Fun: "event.send", Args: value.Strings("app/a")}, nil},
		{orchestrate.Request{Kind: orchestrate.Runner, Fun: "event.send", Args: value.Strings("salt/auth")}, ErrDenied},
		{orchestrate.Request{Kind: orchestrate.Runner, Fun: "event.send", Args: value.Strings("tag=salt/auth")}, ErrDenied},
		{orchestrate.Request{Kind: orchestrate.Runner, Fun: "salt.execute"}, ErrDenied},
		{orchestrate.Request{Kind: orchestrate.Wheel, Fun: "key.accept"}, ErrDenied},
		{orchestrate.Request{Kind: orchestrate.Module, Fun: "test.echo"}, ErrDenied},
		{orchestrate.Request{Fun: "test.echo", Args: value.Strings("a"), Job: job}, nil},
		{orchestrate.Request{Fun: "test.echo,cmd.run", Job: job}, ErrInvalid},
		{orchestrate.Request{Fun: "test.echo", Job: job.With("onlyif", value.Str("true"))}, ErrInvalid},
	} {
		checked, err := a.Authorize(t.Context(), ada, c.request)
		if require.ErrorIs(t, err, c.want, "%+v", c.request); err == nil {
			assert.Equal(t, value.Outside, value.Marks(checked.Args))
		}
	}
}
