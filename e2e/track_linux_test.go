package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// senders is how many connections bring webhooks, each with one request in flight.
const senders = 64

// place is where a webhook's step makes its file.
type place string

const onMaster, onMinion place = "master", "minion"

// track is a master and a minion with default settings. Each webhook renders a
// reaction file and a runbook, whose one step makes the file that it names.
type track struct {
	*fleet
	scrape func() map[string]float64
	sent   int
	laps   int
}

func newTrack(b *testing.B) *track {
	l := makeLab(b)
	l.write("states/react.sls", `{% set post = data.get('post', {}) %}
make:
  runner.state.orchestrate:
    - mods: {{ 'there' if post['place'] == 'minion' else 'here' }}
    - pillar: {dir: {{ post['dir'] }}, file: {{ post['file'] }}}
`)
	const path = "@LAB@/out/{{ pillar['dir'] }}/{{ pillar['file'] }}"
	l.write("states/here.sls", "make:\n  file.touch:\n    - name: "+path+"\n")
	l.write("states/there.sls", "file.touch:\n  salt.function:\n    - tgt: m1\n    - arg:\n      - "+path+"\n")
	l.rules("  - {name: make, tag: salt/netapi/hook/make, react: salt://react.sls}\n")
	f := l.startFleet("m1")
	return &track{fleet: f, scrape: f.scraper()}
}

// lap is some webhooks, whose files go into a directory of their own.
type lap struct {
	*track
	place place
	dir   int
}

func (t *track) lap(p place) lap {
	t.laps++
	t.write(fmt.Sprintf("out/%d/keep", t.laps), "")
	return lap{t, p, t.laps}
}

// sender returns a function that asks for a file over one connection. It writes the
// request itself, as net/http's client would take a tenth of the machine.
func (l lap) sender() (send func(file int) bool, hangUp func()) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(l.master.httpURL, "http://"))
	require.NoError(l.t, err)
	answers := bufio.NewReader(conn)
	return func(file int) bool {
		body := fmt.Sprintf(`{"place": %q, "dir": %d, "file": %d}`, l.place, l.dir, file)
		fmt.Fprintf(conn, "POST /hook/make HTTP/1.1\r\nHost: natron\r\nAuthorization: Bearer %s\r\n"+
			"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", l.master.token, len(body), body)
		answer, err := http.ReadResponse(answers, nil)
		if err != nil {
			l.t.Error(err)
			return false
		}
		defer answer.Body.Close()
		_, err = io.Copy(io.Discard, answer.Body)
		return assert.NoError(l.t, err) && assert.Equal(l.t, http.StatusOK, answer.StatusCode)
	}, func() { _ = conn.Close() }
}

// send has the senders ask for n files, each once due has returned it, and returns when all runs have succeeded.
func (l lap) send(n int, due func(i int) (file int)) {
	var next atomic.Int64
	var wg sync.WaitGroup
	for range senders {
		send, hangUp := l.sender()
		wg.Go(func() {
			defer hangUp()
			for i := int(next.Add(1)); i <= n && send(due(i-1)); {
				i = int(next.Add(1))
			}
		})
	}
	wg.Wait()
	l.awaitRuns(n)
}

func (t *track) awaitRuns(more int) {
	require.False(t.t, t.t.Failed())
	t.sent += more
	tick := time.Tick(20 * time.Millisecond) // a scrape is work too
	t.master.await("all runs have succeeded", func() bool {
		<-tick
		return int(t.scrape()[`natron_runs_total{rule="make",status="succeeded"}`]) == t.sent
	})
}

// flatOut returns how many runs end in a second, when webhooks come as fast as they are taken.
func (l lap) flatOut(n int) float64 {
	began := time.Now()
	l.send(n, func(i int) int { return i })
	rate := float64(n) / time.Since(began).Seconds()
	made, err := os.ReadDir(l.path(fmt.Sprint("out/", l.dir)))
	require.NoError(l.t, err)
	require.Len(l.t, made, n+1)
	return rate
}

// effect is a file's appearance.
type effect struct {
	file int
	at   time.Time
}

// effects tells of the next n files.
func (l lap) effects(n int) <-chan effect {
	watcher, err := fsnotify.NewWatcher()
	require.NoError(l.t, err)
	l.t.Cleanup(func() { _ = watcher.Close() })
	require.NoError(l.t, watcher.Add(l.path(fmt.Sprint("out/", l.dir))))
	effects := make(chan effect, n)
	go func() {
		for change := range watcher.Events {
			if file, err := strconv.Atoi(filepath.Base(change.Name)); err == nil && change.Has(fsnotify.Create) {
				effects <- effect{file, time.Now()}
			}
		}
	}()
	return effects
}

func (l lap) next(effects <-chan effect) (e effect) {
	select {
	case e = <-effects:
	case <-time.After(patience):
		require.FailNow(l.t, "a file was not made, or not seen")
	}
	return e
}

// steady sends n webhooks at a rate, and returns the times to their effects, the least first.
// Each counts from when its webhook was due, so a master cannot gain by holding up the senders.
func (l lap) steady(n int, perSecond float64) []time.Duration {
	effects, began := l.effects(n), time.Now().Add(100*time.Millisecond)
	due := func(i int) time.Time { return began.Add(time.Duration(float64(i) / perSecond * float64(time.Second))) }
	l.send(n, func(i int) int {
		<-time.After(time.Until(due(i)))
		return i
	})
	times := make([]time.Duration, n)
	for i := range times {
		e := l.next(effects)
		times[i] = e.at.Sub(due(e.file))
	}
	slices.Sort(times)
	return times
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
