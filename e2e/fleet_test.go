package e2e

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/internal/config"
)

// fleet is a lab with a master, and minions whose nodes are named by their ids.
type fleet struct {
	*lab
	master  *master
	minions map[string]*process
}

// set adds lines to the settings of the master, or of a minion.
func (l *lab) set(node string, lines ...string) {
	file := node + "/minion.d/test.conf"
	if node == "master" {
		file = "master/master.d/test.conf"
	}
	before, _ := l.read(file)
	l.write(file, before+strings.Join(lines, "\n")+"\n")
}

// startFleet returns once the minions can take jobs. The master accepts any key,
// unless [lab.set] has said otherwise, and keeps its ports when it starts again.
func (l *lab) startFleet(ids ...string) *fleet {
	l.t.Helper()
	settings, _ := l.read("master/master")
	l.write("master/master", settings+"auto_accept: True\n")
	l.write("master/master.d/ports.conf", fmt.Sprintf("ret_port: %s\nhttp: {host: 127.0.0.1, port: %s}\n", sparePort(l.t), sparePort(l.t)))
	f := &fleet{l, l.startMaster(), map[string]*process{}}
	f.startMinions(ids...)
	return f
}

func (l *lab) port(address string) string {
	parsed, err := url.Parse(address)
	require.NoError(l.t, err)
	return parsed.Port()
}

// busAddr is where minions reach the master.
func (f *fleet) busAddr() string { return "127.0.0.1:" + f.port(f.master.natsURL) }

// restartMaster starts the master again, after a crash if it still runs.
func (f *fleet) restartMaster() {
	f.t.Helper()
	if f.master.running() {
		f.master.crash()
	}
	f.master = f.startMaster()
}

// launch starts a minion, and does not wait for it. Its commands find its node in $MINION.
func (f *fleet) launch(id string) *process {
	f.t.Helper()
	f.write(id+"/minion", fmt.Sprintf("root_dir: .\nid: %s\nmaster: %s\n", id, f.busAddr()))
	cmd := f.on(id, "salt-minion")
	cmd.Env = append(cmd.Env, "MINION="+id)
	f.minions[id] = f.start(cmd)
	return f.minions[id]
}

// startMinions starts minions, for the first time or again, and waits for their start events.
func (f *fleet) startMinions(ids ...string) {
	f.t.Helper()
	before := map[string]int{}
	for _, id := range ids {
		before[id] = f.starts(id)
		f.launch(id)
	}
	for _, id := range ids {
		f.minions[id].await(id+" has started", func() bool { return f.starts(id) > before[id] })
	}
}

func (l *lab) starts(id string) int { return len(l.events("salt/minion/" + id + "/start")) }

// killMinion ends a minion as a crash would. The commands of its jobs live on.
func (f *fleet) killMinion(id string) { f.minions[id].stop(syscall.SIGKILL) }

// client reaches the master as the command line does, at less cost to a test that polls.
func (l *lab) client() *client.Client {
	l.t.Helper()
	settings, err := config.LoadMaster(l.path("master"))
	require.NoError(l.t, err)
	return client.New(client.Config{Socket: settings.Socket(), Patience: patience})
}

// events lists the past events whose tags match a glob, the oldest first.
func (l *lab) events(tag string) []api.Event {
	l.t.Helper()
	events, err := l.client().Events(l.t.Context(), client.EventFilter{Tag: tag})
	require.NoError(l.t, err)
	return events
}

// awaitEvent returns the first event whose tag matches a glob, once there is one.
func (f *fleet) awaitEvent(tag string) api.Event {
	f.t.Helper()
	f.master.await("there is an event "+tag, func() bool { return len(f.events(tag)) > 0 })
	return f.events(tag)[0]
}

// settle waits until the rules have had their say on every event, and no run is open.
func (l *lab) settle() {
	l.t.Helper()
	c, tick := l.client(), time.Tick(5*time.Millisecond)
	for decided, deadline := 0, time.Now().Add(patience); ; <-tick {
		require.True(l.t, time.Now().Before(deadline), "the master never comes to rest")
		for _, event := range l.events("")[decided:] {
			_, err := c.Decided(l.t.Context(), event.ID)
			require.NoError(l.t, err)
			decided++
		}
		runs, err := c.Runs(l.t.Context(), client.RunFilter{})
		require.NoError(l.t, err)
		if !slices.ContainsFunc(runs, func(r api.RunSummary) bool { return r.Ended.IsZero() }) && len(l.events("")) == decided {
			return
		}
	}
}
