package e2e

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/value"
)

func TestBeaconsAndScheduleOfAMinion(t *testing.T) {
	l := newLab(t)
	l.set("m1", "beacons: {memusage: [percent: 0%, interval: 3600]}")
	l.write("pillar/top.sls", "base: {'*': [jobs]}")
	l.write("pillar/jobs.sls", "schedule: {hello: {function: test.echo, args: [hi], seconds: 1}}")
	f := l.startFleet("m1")

	assert.Regexp(t, `^{"memusage":[\d.]+,"id":"m1"`, string(value.JSON(f.awaitEvent("salt/beacon/m1/memusage/").Data)))
	assert.JSONEq(t, `{"cmd": "_return", "id": "m1", "success": true, "return": "hi", "retcode": 0,
		"fun": "test.echo", "fun_args": ["hi"], "schedule": "hello"}`,
		string(value.JSON(f.awaitEvent("salt/job/*/ret/m1").Data.Without("jid", "_stamp"))))
}

func TestScheduleOfAMaster(t *testing.T) {
	l := newLab(t)
	const first = "first: {function: event.send, args: [app/first], days: 1, run_on_start: True}"
	l.set("master", "schedule: {"+first+"}")
	f := l.startFleet()
	f.awaitEvent("app/first")

	l.write("master/master.d/test.conf", "schedule: {"+first+", often: {function: event.send, kwargs: {tag: app/often}, seconds: 1}}")
	f.awaitEvent("app/often")
	assert.Regexp(t, `often .*@every 1s`, l.ok("rules", "list"))
	assert.Len(t, l.events("app/first"), 1)
}

func TestEventOfACallWaitsForTheMaster(t *testing.T) {
	f := newLab(t).startFleet("m1")
	f.master.stop(syscall.SIGTERM)
	r := f.run(f.on("m1", "salt-call", "event.send", "app/kept"))
	require.Zero(t, r.code, r.stderr)
	assert.Contains(t, r.stderr, "the event waits on this machine's disk")

	f.restartMaster()
	f.awaitEvent("app/kept")
	require.Zero(t, f.run(f.on("m1", "salt-call", "event.send", "app/next")).code)
	assert.Len(t, f.events("app/*"), 2)
}
