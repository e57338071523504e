package minion_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/internal/wire/wiretest"
)

func TestFaultyDutiesStopTheStart(t *testing.T) {
	r := newRig(t, `beacons:
  load:
    - interval: 5
    - averages:
        1m: [0, 1]
        5m: high
schedule:
  ping: {function: test.pign, hours: 1}
`)
	err := runDaemon(t.Context(), r.dir, r.log.Logger())
	require.ErrorContains(t, err, r.path("minion")+`:9: beacons: load: averages: 5m: got "high"`)
	require.ErrorContains(t, err, r.path("minion")+`:11: schedule: ping: there is no function "test.pign"; closest is "test.ping"`)
}

func TestDutiesFollowThePillar(t *testing.T) {
	r := newRig(t, "beacons: {own: {beacon_module: memusage, percent: 0, interval: 1h}}")
	r.start()
	assert.Equal(t, "salt/beacon/web1/own/", wiretest.Receive(t, r.events).Event.Tag)

	r.setPillar(valuetest.Map(t, "{beacons: {own: [], lod: [], status: [time: all, interval: 1h]}}"), nil)
	r.ok("saltutil.refresh_pillar")
	assert.Contains(t, wiretest.Receive(t, r.events).Event.Tag, "salt/beacon/web1/status/2")
	r.log.Await(t, "pillar beacons:lod: unknown beacon")
	assert.JSONEq(t, `{"own": {"beacon_module": "memusage", "percent": 0, "interval": "1h"}}`,
		r.ok("beacons.list", "return_yaml=False", "include_pillar=False"))
	assert.Contains(t, r.ok("beacons.list"), `beacons:\n  lod: []\n`)
	assert.Empty(t, r.events, "a beacon whose entry is as before goes on undisturbed")
}

func TestScheduledJobsAreJobsLikeAnyOther(t *testing.T) {
	r := newRig(t, `schedule:
  quiet: {function: cmd.run, args: ['echo > "$D/quiet"'], kwargs: {env: {D: DIR}}, days: 1, run_on_start: true, return_job: false}
  slow: {function: cmd.run, args: ['echo > "$D/slow"; sleep 600'], kwargs: {env: {D: DIR}}, days: 1, run_on_start: true}
  idle: {function: test.ping, days: 1, enabled: false}
`)
	stop := r.start()
	r.await("quiet")
	r.await("slow")
	assert.Contains(t, r.ok("saltutil.running"), "sleep 600")
	assert.Contains(t, r.ok("schedule.list"), `idle:\n    days: 1\n    enabled: false\n    function: test.ping\n    name: idle\n`)
	assert.NotContains(t, r.ok("schedule.list", "show_disabled=False"), "idle")

	stop()
	got := wiretest.Receive(t, r.returns).Return
	assert.Equal(t, "slow", got.Scheduled.Name)
	assert.True(t, got.Stopped)
	assert.Empty(t, r.returns)
}
