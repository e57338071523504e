package e2e

import (
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/api"
)

const release = `build:
  cmd.run:
    - name: ./build.sh {{ pillar['sha'] }}
sign_off:
  natron.approval:
    - name: Ship $[[ steps.build.changes.stdout ]] to production?
    - approvers: [ops]                       # users or groups; not whoever started the run
    - timeout: 4h
    - require: [build]
roll:
  natron.rollout:                            # one child run per batch, with pillar['batch'] listing its minions
    - tgt: 'web*'                            # resolved when the step starts
    - batch: 25%
    - orchestrate: runbooks.drain_deploy_check
    - pillar: {image: "$[[ steps.build.changes.stdout ]]"}
    - require: [sign_off]                    # stops at the first batch that fails
undo:
  salt.state:
    - tgt: $[[ concat(steps.roll.minions.ok, steps.roll.minions.failed) ]]
    - tgt_type: list
    - sls: app.rollback
    - when: len(steps.roll.minions.failed) > 0
    - onfail: [roll]
`

func startRelease(t *testing.T) *fleet {
	l := newLab(t)
	l.write("home/build.sh", "#!/bin/sh\necho shop:$1\n")
	require.NoError(t, os.Chmod(l.path("home/build.sh"), 0o755))
	l.write("states/runbooks/release.sls", release)
	l.write("states/runbooks/drain_deploy_check.sls",
		onMinions("deploy", "{{ pillar['batch'] }}", "echo $MINION={{ pillar['image'] }} >> @LAB@/out/log", "tgt_type: list")+
			onMinions("check", "{{ pillar['batch'] }}", "test ! -e @LAB@/out/broken-$MINION", "tgt_type: list"))
	l.write("states/app/rollback.sls", step("back", "echo $MINION=old >> @LAB@/out/log"))
	return l.startFleet("web1", "web2", "web3")
}

// awaitSignOff starts a release, and returns its id once it waits.
func (f *fleet) awaitSignOff() string {
	f.t.Helper()
	f.write("out/log", "")
	return f.awaitStatus(f.begin("runbooks.release", "pillar={sha: abc}"), waiting).ID
}

func TestRelease(t *testing.T) {
	f := startRelease(t)
	id := f.awaitSignOff()
	assert.Contains(t, f.ok("runs", "show", id), `approval by ops of "Ship shop:abc to production?"`)
	assert.Contains(t, f.ok("runs", "show", id, "--mermaid"), "  s1[\"sign_off<br/>natron.approval\"]:::active\n")
	f.ok("runs", "approve", id, "--as", "ops")
	run := f.awaitStatus(id, succeeded)
	assert.Equal(t, []string{"web1=shop:abc", "web2=shop:abc", "web3=shop:abc"}, f.log())
	assert.Len(t, run.Children, 3)

	f.breaks("web2")
	id = f.awaitSignOff()
	f.ok("runs", "approve", id, "--as", "ops")
	run = f.awaitStatus(id, failed)
	assert.ElementsMatch(t, []string{"web1=shop:abc", "web2=shop:abc", "web1=old", "web2=old"}, f.log())
	assert.Contains(t, run.said("roll", "comment"), "Stopped at batch 2 (web2)")
	assert.Contains(t, run.said("roll", "minions"), `"not_attempted":["web3"]`)
	graph := f.ok("runs", "show", id, "--mermaid")
	for _, line := range []string{"flowchart TD\n", `natron.rollout"]:::failed`, `salt.state"]:::ok`, "s1 -->|require| s2", "s2 -->|onfail| s3"} {
		assert.Contains(t, graph, line)
	}

	id = f.awaitSignOff()
	f.ok("runs", "reject", id)
	assert.Contains(t, f.awaitStatus(id, failed).said("undo", "comment"), "when is false")
	assert.Empty(t, f.log())

	f.ok("orch", "runbooks.release", "pillar={sha: abc}", "test=True")
	assert.Empty(t, f.log())
}

// as runs a command as someone would through sudo.
func (l *lab) as(user string, args ...string) result {
	l.t.Helper()
	cmd := l.on("master", "natron", args...)
	cmd.Env = append(cmd.Env, "SUDO_USER="+user)
	return l.run(cmd)
}

func TestApprovals(t *testing.T) {
	f := newLab(t).startFleet()
	f.write("states/a.sls", stepOf("ask", "natron.approval", "name: Go?", "approvers: [ann, bob]")+logs("after", "require: [ask]"))
	require.Zero(t, f.as("ann", "orch", "a", "--async").code)
	id := f.awaitStatus(f.runs()[0].ID, waiting).ID
	f.start(f.on("master", "natron", "runs", "show", id, "--follow")).awaitText("Approve it")
	assert.Contains(t, f.as("ann", "runs", "approve", id).stderr, "ann started this run")
	assert.Contains(t, f.as("eve", "runs", "approve", id).stderr, "eve is not among the approvers: ann, bob")
	assert.Equal(t, 1, f.as("eve", "runs", "reject", id).code)
	assert.Contains(t, f.as("bob", "runs", "approve", id, "aks").stderr, `no step "aks" waits for approval; those that do: ask`)
	assert.Contains(t, f.as("bob", "runs", "approve", "e1k7w2m9qd4h03ab").stderr, "the id of an event\nFind the id with:  natron why e1k7w2m9qd4h03ab")
	status, _ := f.master.request(http.MethodPost, "/api/v1/runs/"+id+"/approve", f.master.token, "", api.UserHeader+": bob")
	assert.NotEqual(t, http.StatusOK, status, "the token for events decides nothing")

	assert.Zero(t, f.as("bob", "runs", "reject", id, "-m", "not on a Friday").code)
	assert.Equal(t, "Rejected by bob: not on a Friday", f.awaitStatus(id, failed).said("ask", "comment"))
	assert.Contains(t, f.as("bob", "runs", "approve", id).stderr, "has the status failed, and waits for no approval")
	assert.NotContains(t, f.as("bob", "runs", "show", id, "--follow").stderr, "Approve it")
	assert.Empty(t, f.log())

	assert.Zero(t, f.as("eve", "runs", "retry", id, "--async").code)
	f.awaitStatus(id, waiting)
	assert.Contains(t, f.as("ann", "runs", "approve", id).stderr, "ann started this run", "a retry does not make it another's")
	assert.Zero(t, f.as("bob", "runs", "approve", id, "-m", "Monday").code)
	assert.Regexp(t, `^{"approved":true,"by":"bob","at":"20.*Z","reason":"Monday"}$`, f.awaitStatus(id, succeeded).said("ask", "changes"))
	assert.Equal(t, []string{"after"}, f.log())

	run := f.ends(failed, stepOf("ask", "natron.approval", "name: Go?", "timeout: 0.01"))
	assert.Equal(t, "Nobody decided within 10ms", run.said("ask", "comment"))
}

func TestEveryWaitOutlastsACrash(t *testing.T) {
	f := newLab(t).startFleet("m1", "m2")
	f.write("states/nap.sls", stepOf("nap", "natron.sleep", "duration: 1d"))
	f.write("states/doze.sls", stepOf("nap", "natron.sleep", "duration: 1"))
	f.write("states/ask.sls", stepOf("ask", "natron.approval", "name: Go?"))
	f.write("states/event.sls", stepOf("event", "salt.wait_for_event", "name: up", "id_list: [a, b]"))
	f.write("states/batch.sls", onMinions("s", "{{ pillar.batch }}", slowJob, "tgt_type: list"))
	f.write("states/roll.sls", stepOf("roll", "natron.rollout", "tgt: m*", "orchestrate: batch"))
	nap, ask, event, roll := f.awaitStatus(f.begin("nap"), waiting), f.begin("ask"), f.begin("event"), f.begin("roll")
	f.awaitStatus(event, waiting)
	f.ok("emit", "up", "id=a")
	f.master.await("the first batch works", f.logged(1))
	doze := f.begin("doze")

	f.restartMaster()
	assert.Equal(t, nap.Steps[0].Awaits, f.show(nap.ID).Steps[0].Awaits, "the sleep ends when it would have")
	f.awaitStatus(ask, waiting)
	f.ok("runs", "approve", ask)
	f.ok("emit", "up", "id=b")
	f.openGate()
	for _, id := range []string{doze, ask, event, roll} {
		f.awaitStatus(id, succeeded)
	}
	assert.Equal(t, []string{"m1", "m2"}, f.log())
}
