package minion_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/minion"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/internal/wire/wiretest"
)

func TestCallBesideTheDaemon(t *testing.T) {
	r := newRig(t, "")
	r.setPillar(valuetest.Map(t, "{word: hello}"), nil)
	r.write("states/note", "from the master")
	r.start()
	call := func(id, fun string, words ...string) string {
		got, err := r.call(r.caller(id), fun, words...)
		require.NoError(t, err)
		return got
	}
	assert.Equal(t, `"hello"`, call("", "pillar.get", "word"))
	assert.Equal(t, `"from the master"`, call("", "cp.get_file_str", "salt://note"))
	call("", "event.send", "app/ready")
	require.Len(t, r.events, 1)
	assert.Empty(t, r.hellos)

	own := r.ok("key.finger")
	assert.Equal(t, own, call("web1", "key.finger"))
	assert.Equal(t, `"guest"`, call("guest", "grains.get", "id"))
	assert.NotEqual(t, own, call("guest", "key.finger"))
	logins := r.Logins()
	assert.Equal(t, "call:guest", logins[len(logins)-1].Name)
	assert.Equal(t, logins[len(logins)-2].Key, logins[len(logins)-1].Key)

	call("", "grains.setval", "role", "web")
	assert.Equal(t, `"web"`, r.ok("grains.get", "role"))
}

func TestCallSaysWhyItCannotConnect(t *testing.T) {
	r := newRig(t, "")
	_, err := r.call(r.caller("../up"), "test.ping")
	require.ErrorContains(t, err, `the id "../up"`)

	hasty := r.caller("")
	hasty.Patience = 50 * time.Millisecond
	r.Refuse("web1", true)
	_, err = r.call(hasty, "test.ping")
	require.ErrorIs(t, err, minion.ErrNotConnected)
	require.ErrorContains(t, err, "natron key -a web1")

	r.Stop()
	_, err = r.call(hasty, "test.ping")
	require.ErrorContains(t, err, "the master cannot be reached at "+r.Addr)
}

func TestStateRunsOfACallAndTheDaemonTakeTurns(t *testing.T) {
	r := newRig(t, "")
	r.start()
	hold := fmt.Sprintf("echo > %s; until test -e %s; do sleep 0.01; done; echo daemon >> %s", r.path("began"), r.path("go"), r.path("log"))
	jid := r.send("state.single", "cmd.run", hold)
	r.await("began")

	caller, done := r.caller(""), make(chan error)
	go func() {
		_, err := r.call(caller, "state.single", "cmd.run", "echo call >> "+r.path("log"))
		done <- err
	}()
	r.log.Await(t, "waiting for a state run in another natron")
	_, err := r.call(caller, "state.single", "cmd.run", "echo concurrent >> "+r.path("log"), "concurrent=True")
	require.NoError(t, err)

	r.write("go", "")
	require.NoError(t, wiretest.Receive(t, done))
	assert.Zero(t, r.returned(jid).Retcode)
	assert.Equal(t, "concurrent\ndaemon\ncall", r.await("log"))
}

func TestEventOfACallWaitsForTheMaster(t *testing.T) {
	r := newRig(t, "")
	hasty := r.caller("")
	hasty.Patience = 0
	leave := func(tags ...string) {
		r.Stop()
		for _, tag := range tags {
			_, err := r.call(hasty, "event.send", tag)
			require.NoError(t, err)
		}
		r.Start()
	}
	leave("app/one", "app/two")
	assert.Contains(t, r.log.String(), "the event waits on this machine's disk")
	_, err := r.call(r.caller(""), "test.ping")
	require.NoError(t, err)
	require.Len(t, r.events, 2)
	assert.NoFileExists(t, r.path("var/lib/natron/minion/outbox/web1/waiting"))

	leave("app/three")
	r.start()
	for _, tag := range []string{"app/one", "app/two", "app/three"} {
		assert.Equal(t, tag, wiretest.Receive(t, r.events).Event.Tag)
	}
}

func TestEventOfACallDoesWithoutTheDisk(t *testing.T) {
	r := newRig(t, "")
	r.write("var/lib/natron/minion/outbox", "in the way")
	_, err := r.call(r.caller(""), "event.send", "disk/full")
	require.NoError(t, err)
	assert.Len(t, r.events, 1)
}
