package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const wrongMaster = "is not the master that this minion knows"

// awaitKey waits for a key to be in one of the lists of `natron key`.
func (f *fleet) awaitKey(list, id string) {
	f.t.Helper()
	f.master.await(id+" is "+list, func() bool { return strings.Contains(f.ok("key", "-l", list), "\n"+id+"\n") })
}

func TestKeyFromPendingToDeleted(t *testing.T) {
	l := newLab(t)
	l.set("master", "auto_accept: False")
	f := l.startFleet()
	minion := f.launch("m1")
	minion.awaitText("natron key -a m1")
	assert.Equal(t, 2, f.natron("exec", "m1", "test.ping").code)
	assert.Contains(t, f.awaitEvent("salt/auth").Data.String(), `"act":"pend"`)

	f.ok("key", "-ya", "m1")
	f.awaitEvent("salt/minion/m1/start")
	assert.Contains(t, f.awaitEvent("salt/key").Data.String(), `"act":"accept"`)
	job := f.job("m1", "cmd.run", slowJob)
	job.await("the job runs", f.logged(1))
	f.returns("m1", "test.ping") // by now the master knows that it has the job

	f.ok("key", "-yd", "m1")
	assert.Contains(t, job.failure("m1"), "[lost: its key was revoked]")
	f.awaitKey("unaccepted", "m1") // so it was cut off, and has knocked again
}

func TestSecondKeyForAnIDIsDenied(t *testing.T) {
	f := newLab(t).startFleet("m1")
	f.set("twin", "id: m1")
	f.launch("twin")
	f.awaitKey("denied", "m1")
	assert.JSONEq(t, `{"m1": "m1"}`, f.returns("m1", "cmd.run", "echo $MINION"))

	f.ok("key", "-ya", "m1", "--include-denied")
	assert.JSONEq(t, `{"m1": "twin"}`, f.returns("m1", "cmd.run", "echo $MINION"))
}

func TestDeletedKeyComesBackWithItsGrains(t *testing.T) {
	l := newLab(t)
	l.set("m1", "grains: {role: web}")
	f := l.startFleet("m1")
	f.ok("key", "-yd", "m1")
	f.master.await("m1 is accepted anew", func() bool { return f.starts("m1") == 2 })
	assert.JSONEq(t, `{"m1": true}`, f.returns("-G", "role:web", "test.ping"))
}

func TestMinionKeepsToItsMaster(t *testing.T) {
	f := newLab(t).startFleet("pinned")
	finger := func() string {
		return decode[map[string]map[string]string](t, f.ok("key", "-F", "master", "--out=json"))["local"]["master.pub"]
	}
	f.set("told", "master_finger: '"+finger()+"'")
	f.startMinions("told")

	f.master.crash()
	for _, dir := range []string{"master/etc", "master/var"} {
		require.NoError(t, os.RemoveAll(f.path(dir)))
	}
	f.restartMaster()
	f.minions["pinned"].awaitText(wrongMaster)
	f.minions["told"].awaitText("master_finger is")
	assert.Empty(t, f.events("salt/auth"), "no key is shown to a stranger")

	require.NoError(t, os.Remove(f.path("pinned/etc/natron/pki/minion/masters/"+f.busAddr())))
	f.killMinion("told")
	f.write("told/minion.d/test.conf", "master_finger: '"+finger()+"'\n")
	f.startMinions("told")
	f.awaitEvent("salt/minion/pinned/start")
}

func TestMinionMovesDownItsListOfMasters(t *testing.T) {
	first := newLab(t).startFleet()
	second := makeLab(t).startFleet()
	first.set("m1", "master: ['"+first.busAddr()+"', '"+second.busAddr()+"']")
	first.startMinions("m1")
	assert.Empty(t, second.events("salt/auth"))

	first.master.crash()
	second.awaitEvent("salt/minion/m1/start")
	assert.JSONEq(t, `{"m1": true}`, second.returns("m1", "test.ping"))
}
