package link

import (
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/internal/wire/wiretest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newMaster(t *testing.T) *wiretest.Master {
	return wiretest.Start(t, func(s *wire.Server) {
		wire.Beat.Serve(s, func(context.Context, string, wire.Heartbeat) (wire.Pace, error) { return wire.Pace{}, nil })
	})
}

type rig struct {
	*Link
	t   *testing.T
	log wiretest.Log
	// sessions has the context of each connection.
	sessions chan context.Context
}

func newRig(t *testing.T, masters ...string) *rig {
	r := &rig{t: t, sessions: make(chan context.Context, 100)}
	key, err := OpenKey(t.Context(), filepath.Join(t.TempDir(), "key"))
	require.NoError(t, err)
	r.Link, err = New(Config{Role: wire.Daemon, ID: "web1", Key: key, Masters: masters, PinDir: t.TempDir(), Patience: wiretest.Patience, Logger: r.log.Logger()})
	require.NoError(t, err)
	return r
}

func (r *rig) start() *rig {
	var wg sync.WaitGroup
	r.t.Cleanup(wg.Wait)
	wg.Go(func() {
		r.Run(r.t.Context(), func(ctx context.Context) error {
			r.sessions <- ctx
			<-ctx.Done()
			return context.Cause(ctx)
		})
	})
	return r
}

func (r *rig) connected() context.Context { return wiretest.Receive(r.t, r.sessions) }

func (r *rig) troubled(want error) {
	require.EventuallyWithT(r.t, func(c *assert.CollectT) { assert.ErrorIs(c, r.Trouble(), want) }, wiretest.Patience, time.Millisecond)
}

func TestCallWaitsForAMasterThatIsNotUpYet(t *testing.T) {
	m := newMaster(t)
	m.Stop()
	r := newRig(t, m.Addr).start()
	answered := make(chan error)
	go func() {
		_, err := wire.Beat.Call(t.Context(), r.Client(), wire.Heartbeat{})
		answered <- err
	}()
	r.troubled(syscall.ECONNREFUSED)
	m.Start()
	require.NoError(t, wiretest.Receive(t, answered))
	assert.Equal(t, m.Finger, r.MasterFinger())
	assert.Equal(t, "minion:web1", m.Logins()[0].Name)
	assert.Equal(t, r.public, m.Logins()[0].Key)
}

func TestWaitsToBeAccepted(t *testing.T) {
	m := newMaster(t)
	m.Refuse("web1", true)
	r := newRig(t, m.Addr).start()
	r.log.Await(t, "natron key -a web1")
	require.Eventually(t, func() bool { return len(m.Logins()) > 5 }, wiretest.Patience, time.Millisecond)
	assert.Equal(t, 1, strings.Count(r.log.String(), r.Finger()), "it is said once")
	assert.FileExists(t, filepath.Join(r.config.PinDir, m.Addr))
	m.Refuse("web1", false)
	r.connected()
}

func TestChangedAuthorityIsRefused(t *testing.T) {
	m := newMaster(t)
	r := newRig(t, m.Addr).start()
	r.connected()
	m.Stop()
	m.Keys = t.TempDir()
	m.Start()
	pin := filepath.Join(r.config.PinDir, m.Addr)
	r.log.Await(t, "remove "+pin)
	assert.Len(t, m.Logins(), 1, "the stranger learns nothing")

	require.NoError(t, os.Remove(pin))
	r.connected()
	assert.Equal(t, m.Finger, r.MasterFinger())
}

func TestMasterFingerDecides(t *testing.T) {
	other, m := newMaster(t), newMaster(t)
	r := newRig(t, other.Addr, m.Addr)
	r.config.Fingers = []string{strings.ToUpper(m.Finger) + "\n"}
	require.NoError(t, os.WriteFile(filepath.Join(r.config.PinDir, m.Addr), []byte(other.Finger), 0o600))
	r.start().connected()
	r.log.Await(t, "its fingerprint is "+other.Finger+", and master_finger is "+m.Finger)
	assert.Empty(t, other.Logins())
	assert.NoFileExists(t, filepath.Join(r.config.PinDir, other.Addr))
}

func TestEachMasterOfAListHasItsOwnPin(t *testing.T) {
	first, second := newMaster(t), newMaster(t)
	r := newRig(t, first.Addr, second.Addr).start()
	r.connected()
	assert.Equal(t, first.Finger, r.MasterFinger())
	first.Stop()
	r.connected()
	assert.Equal(t, second.Finger, r.MasterFinger())
}

func TestABrokenConnectionLeadsToTheNextMaster(t *testing.T) {
	first, second := newMaster(t), newMaster(t)
	r := newRig(t, first.Addr, second.Addr).start()
	r.connected()
	first.Drop()
	r.connected()
	assert.Equal(t, second.Finger, r.MasterFinger())
	second.Drop()
	r.connected()
	assert.Equal(t, first.Finger, r.MasterFinger())
}

func TestShuffleSpreadsMinions(t *testing.T) {
	config, firsts := newRig(t, "a:1", "b:1").config, map[string]bool{}
	config.Shuffle = true
	for range 100 {
		l, err := New(config)
		require.NoError(t, err)
		firsts[l.config.Masters[0]] = true
	}
	assert.Len(t, firsts, 2)
	assert.Equal(t, []string{"a:1", "b:1"}, config.Masters)
}

// relay passes connections on to addr. While mute is set, what the master sends is lost.
func relay(t *testing.T, addr string, mute *atomic.Bool) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", addr)
			if err != nil {
				_ = near.Close()
				continue
			}
			go func() {
				defer far.Close()
				defer near.Close()
				go func() { _, _ = io.Copy(muted{near, mute}, far) }()
				_, _ = io.Copy(far, near)
			}()
		}
	}()
	return listener.Addr().String()
}

type muted struct {
	io.Writer
	mute *atomic.Bool
}

func (m muted) Write(p []byte) (int, error) {
	if m.mute.Load() {
		return len(p), nil
	}
	return m.Writer.Write(p)
}

func TestSilenceEndsAConnection(t *testing.T) {
	var mute atomic.Bool
	r := newRig(t, relay(t, newMaster(t).Addr, &mute))
	r.silence = 300 * time.Millisecond
	session := r.start().connected()
	mute.Store(true)
	wiretest.Receive(t, session.Done())
	require.ErrorContains(t, context.Cause(session), "nothing has come for")
	mute.Store(false)
	r.connected()
}

func TestKeyIsMadeOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pki", "key")
	publics := make([]string, 8)
	var wg sync.WaitGroup
	for i := range publics {
		wg.Go(func() {
			if key, err := OpenKey(t.Context(), path); assert.NoError(t, err) {
				publics[i], _ = key.PublicKey()
			}
		})
	}
	wg.Wait()
	assert.Len(t, slices.Compact(publics), 1)
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())

	require.NoError(t, os.WriteFile(path, []byte("rubbish"), 0o600))
	_, err = OpenKey(t.Context(), path)
	require.ErrorContains(t, err, path+" is not a minion's key")
}

func TestPausesGrowToABound(t *testing.T) {
	assert.Zero(t, pause(0))
	assert.Less(t, pause(1), 50*time.Millisecond)
	for _, tries := range []int{20, 1000, 1 << 30} {
		assert.InDelta(t, 3*time.Second, pause(tries), float64(time.Second))
	}
}
