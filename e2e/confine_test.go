package e2e

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/value"
)

// rogue is a plain NATS client with a minion's key, which keeps to no protocol.
type rogue struct {
	*nats.Conn
	t      testing.TB
	client *wire.Client
}

func newKey(t testing.TB) nkeys.KeyPair {
	key, err := nkeys.CreateUser()
	require.NoError(t, err)
	return key
}

func (f *fleet) join(role wire.Role, id string, key nkeys.KeyPair) (*rogue, error) {
	public, err := key.PublicKey()
	require.NoError(f.t, err)
	r := &rogue{t: f.t}
	r.Conn, err = nats.Connect(f.master.natsURL, nats.Name(wire.Name(role, id)), nats.Nkey(public, key.Sign),
		nats.RootCAs(f.path("master/etc/natron/pki/master/ca.crt")), nats.CustomInboxPrefix(wire.Direct.Inbox(id)), nats.NoReconnect(),
		nats.Timeout(patience), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	if err != nil {
		return nil, err
	}
	f.t.Cleanup(r.Close)
	r.client = wire.NewClient(r.Conn, id, 0)
	return r, nil
}

// startRogue joins as the minion "m", whose id is the start of the others'.
func (f *fleet) startRogue() *rogue {
	r, err := f.join(wire.Daemon, "m", newKey(f.t))
	require.NoError(f.t, err)
	return r
}

// refused checks that the server has refused the last thing done.
func (r *rogue) refused(what string) {
	r.t.Helper()
	require.NoError(r.t, r.FlushTimeout(patience))
	require.ErrorIs(r.t, r.LastError(), nats.ErrPermissionViolation, what)
	require.ErrorContains(r.t, r.LastError(), `"`+what+`"`)
}

func (r *rogue) deliver(spool string, items ...wire.Item) {
	r.t.Helper()
	_, err := wire.Deliver.Call(r.t.Context(), r.client, wire.Delivery{Spool: spool, Items: items})
	require.NoError(r.t, err)
}

// subjectOf returns one of the subjects on which a minion speaks.
func subjectOf(id, rest string) string {
	publish, _ := wire.Subjects(wire.Daemon, id)
	return strings.TrimSuffix(publish[0], ">") + rest
}

func ordersOf(id string) string {
	_, subscribe := wire.Subjects(wire.Daemon, id)
	return subscribe[1]
}

func TestMinionKeepsToItsSubjects(t *testing.T) {
	f := newLab(t).startFleet()
	r := f.startRogue()
	for _, subject := range []string{">", "natron.to.*.orders", ordersOf("m.1"), wire.Direct.Inbox("m1") + ".>", subjectOf("m1", ">"), "natron.log.>", "$KV.>", "$SYS.>", "_NATRON.>", "_INBOX.>"} {
		_, err := r.SubscribeSync(subject)
		require.NoError(t, err)
		r.refused(subject)
	}
	for _, subject := range []string{
		subjectOf("m1", "call.pillar"), ordersOf("m1"), ordersOf("m"), "natron.emit", "natron.log.events",
		"$JS.API.STREAM.LIST", "$JS.API.STREAM.PURGE.NATRON", "$KV.NATRON_KEYS.keys.bTE", "$SYS.REQ.SERVER.PING",
	} {
		require.NoError(t, r.PublishRequest(subject, r.NewInbox(), nil))
		r.refused(subject)
	}
}

func TestOnlyAnAcceptedKeyConnects(t *testing.T) {
	l := newLab(t)
	l.set("master", "auto_accept: False")
	f := l.startFleet()
	keys := map[string]nkeys.KeyPair{"m1": newKey(t), "m2": newKey(t)}
	refused := func(id string, key nkeys.KeyPair) {
		t.Helper()
		for _, role := range []wire.Role{wire.Daemon, wire.Caller} {
			_, err := f.join(role, id, key)
			require.ErrorIs(t, err, nats.ErrAuthorization)
		}
	}
	for id, key := range keys {
		refused(id, key)
	}
	f.ok("key", "-Ay")
	refused("m1", keys["m2"])
	refused("*", keys["m2"])

	daemon, err := f.join(wire.Daemon, "m1", keys["m1"])
	require.NoError(t, err)
	caller, err := f.join(wire.Caller, "m1", keys["m1"])
	require.NoError(t, err)
	f.ok("key", "-yr", "m1", "--include-accepted")
	f.master.await("both are cut off", func() bool { return daemon.IsClosed() && caller.IsClosed() })
	refused("m1", keys["m1"])
}

func TestMinionCannotSpeakForOthers(t *testing.T) {
	f := newLab(t).startFleet("m1")
	r := f.startRogue()
	job := f.job("m1", "cmd.run", slowJob)
	job.await("the job runs", f.logged(1))
	jid := f.runs()[0].ID
	_, err := wire.GetJob.Call(t.Context(), r.client, wire.JobID{JID: jid})
	require.ErrorIs(t, err, fs.ErrNotExist)

	claim := value.NewMap(value.F("id", value.Str("m1")))
	r.deliver("", wire.Item{JID: jid, Return: &wire.Return{Value: value.Str("forged")}})
	for _, tag := range []string{
		"salt/auth", "salt/key", "minion_start", "salt/minion/m1/start", "salt/minion/m/start", "salt/job/" + jid + "/ret/m1",
		"salt/job/" + jid + "/new", "salt/run/" + jid + "/ret", "salt/presence/change", "salt/netapi/hook/a", "app/own",
	} {
		r.deliver("", wire.Item{Event: &wire.Event{Tag: tag, Data: claim}})
	}
	var sent []string
	for _, event := range f.events("") {
		if event.Source == "minion:m" {
			sent = append(sent, event.Tag)
			assert.Regexp(t, `"id":"m"`, event.Data.String())
			assert.NotContains(t, event.Data.String(), "cmd.run", "it borrows nothing of a job that is not its own")
		}
	}
	assert.Equal(t, []string{"salt/job/" + jid + "/ret/m", "app/own"}, sent)
	f.openGate()
	assert.JSONEq(t, `{"m1": "done"}`, job.wait().stdout)
}

func TestWhatAMinionSaysStaysText(t *testing.T) {
	l := newLab(t)
	l.rules("- salt/job/*/ret/*: [salt://note.sls]\n- app/*: [salt://note.sls]\n")
	l.write("states/note.sls", "note:\n  caller.cmd.run:\n    - args:\n      - cmd: echo {{ data['id'] }} {{ data.get('fun') or data['tag'] }} >> @LAB@/out/log\n")
	r, err := l.startFleet().join(wire.Daemon, "m$((1+1))", newKey(t))
	require.NoError(t, err)
	r.deliver("", wire.Item{JID: strings.Repeat("1", 20), Return: &wire.Return{Fun: "f$((1+1))"}}, wire.Item{Event: &wire.Event{Tag: "app/$((1+1))"}})
	l.settle()
	assert.ElementsMatch(t, []string{"m$((1+1))", "f$((1+1))", "m$((1+1))", "app/$((1+1))"}, l.log())
}

// A machine that is put back to a snapshot numbers its returns as it did before.
func TestReturnWithAnOldNumberEndsItsJob(t *testing.T) {
	f := newLab(t).startFleet()
	r := f.startRogue()
	for _, text := range []string{"before", "after"} {
		jid := f.async("m", "test.ping")
		r.deliver("spool", wire.Item{Number: 7, JID: jid, Return: &wire.Return{Value: value.Str(text)}})
		assert.JSONEq(t, `{"m": "`+text+`"}`, f.runner("jobs.lookup_jid", jid))
	}
}

func TestMinionReadsOnlyItsPillarAndTheFileRoots(t *testing.T) {
	l := newLab(t)
	l.write("pillar/top.sls", "base:\n  '*': [own]\n  m1: [secret]\n  'id:m1': [{match: grain}, secret]\n")
	l.write("pillar/own.sls", "name: {{ grains['id'] }}\n")
	l.write("pillar/secret.sls", "password: hunter2\n")
	l.write("states/open", "for all")
	r := l.startFleet().startRogue()
	pillar, err := wire.GetPillar.Call(t.Context(), r.client, wire.PillarRequest{Grains: value.NewMap(value.F("id", value.Str("m1")))})
	require.NoError(t, err)
	assert.JSONEq(t, `{"name": "m"}`, pillar.Data.String())

	// The file client tidies names, so this speaks the protocol itself.
	type ref struct {
		Env  string `pack:"env"`
		Name string `pack:"name"`
	}
	type request struct {
		File ref `pack:"file"`
	}
	type answer struct {
		Data  []byte   `pack:"data"`
		Names []string `pack:"names"`
	}
	get := func(file ref) (answer, error) {
		return wire.Method[request, answer]("file-get").Call(t.Context(), r.client, request{file})
	}
	got, err := get(ref{"base", "open"})
	require.NoError(t, err)
	require.Equal(t, "for all", string(got.Data))
	for _, file := range []ref{
		{"base", "../pillar/secret.sls"}, {"base", "open/../../pillar/secret.sls"}, {"base", l.path("pillar/secret.sls")},
		{"../pillar", "secret.sls"}, {"base", "../pillar"}, {"base", "../pillar/*"},
	} {
		_, err := get(file)
		require.ErrorAs(t, err, new(*wire.RemoteError), file)
		for _, method := range []wire.Method[ref, answer]{"file-list", "file-glob"} {
			listed, _ := method.Call(t.Context(), r.client, file)
			assert.Empty(t, listed.Names, file)
		}
	}
}

// NATS checks neither a reply subject nor a header against its sender's permissions.
// Whatever came on the subject chosen here would show: it is another minion's.
func TestRepliesGoNowhereElse(t *testing.T) {
	f := newLab(t).startFleet()
	r := f.startRogue()
	victim, err := f.join(wire.Daemon, "m1", newKey(t))
	require.NoError(t, err)
	stray, err := victim.SubscribeSync(ordersOf("m1"))
	require.NoError(t, err)
	require.NoError(t, victim.Flush())
	sender, _, err := f.connect(f.master, f.master.token)
	require.NoError(t, err)

	for _, astray := range []string{ordersOf("m1"), "$KV.NATRON_KEYS.keys.bTE", "natron.log.events", "$JS.API.STREAM.DELETE.NATRON"} {
		for _, header := range []nats.Header{nil, {"Nats-Trace-Dest": {astray}}, {"Nats-Trace-Dest": {astray}, "Nats-Trace-Only": {"true"}}, {"KV-Operation": {"DEL"}}} {
			for _, rest := range []string{"call.beat", "call.absent", "ack.label", "other"} {
				require.NoError(t, r.PublishMsg(&nats.Msg{Subject: subjectOf("m", rest), Reply: astray, Header: header}))
			}
			require.NoError(t, sender.PublishMsg(&nats.Msg{Subject: "natron.emit", Reply: astray, Header: header, Data: []byte(`{"tag": "a"}`)}))
		}
	}
	r.deliver("")
	_, err = sender.Request("natron.emit", []byte(`{"tag": "last"}`), patience)
	require.NoError(t, err)
	victim.deliver("")
	count, _, err := stray.Pending()
	require.NoError(t, err)
	assert.Zero(t, count)

	f.restartMaster() // which reads the log and the keys anew
	assert.Equal(t, "Accepted Keys:\nm\nm1\n", f.ok("key", "-l", "accepted"))
	assert.Len(t, f.events("last"), 1)
}

func TestMinionTakesUpOnlySoMuch(t *testing.T) {
	f := newLab(t).startFleet()
	r := f.startRogue()
	_, err := wire.Deliver.Call(t.Context(), r.client, wire.Delivery{Items: make([]wire.Item, 5000)})
	require.ErrorContains(t, err, "at most 4096 items")
	wide := value.NewMap(value.F("nulls", value.NewList(make([]value.Value, 2_000_000)...)))
	_, err = wire.GetPillar.Call(t.Context(), r.client, wire.PillarRequest{Grains: wide})
	require.ErrorContains(t, err, "more than 2000000 items")

	for range 1030 {
		_, err := r.SubscribeSync(r.NewInbox())
		require.NoError(t, err)
	}
	require.NoError(t, r.FlushTimeout(patience))
	assert.ErrorIs(t, r.LastError(), nats.ErrMaxSubscriptionsExceeded)
}
