package e2e

import (
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/fleet/bucket"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/pack"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

//nolint:gochecknoglobals // flags are declared before the tests parse them
var makeSample = flag.Bool("make-sample", false, "write the sample of the current stored format, if there is none")

const (
	samples       = "../testdata/format"
	sampleArchive = "sample.backup"
	sampleKey     = "minion.nkey"
	minionKeyFile = "m1/etc/natron/pki/minion/minion.nkey"

	sampleSecret = "correct-horse-battery"
	sampleWords  = 300_000 // too many for one message
	// sampleTimers is the time after which a sample's timers are due, and its clock has missed a tick.
	sampleTimers = 2 * time.Minute
)

// says returns a step that logs a word, without naming the lab in which it was compiled.
func says(word string) string { return step("say", `echo `+word+` >> "$TMPDIR/../out/log"`) }

// writeSampleRules writes all that a restored master has of the sample's files.
func writeSampleRules(l *lab) {
	l.rules(`
- {name: throttled, tag: sample/throttled, orchestrate: note, pillar: {word: throttled}, throttle: 800000h}
- {name: counted, tag: sample/counted, orchestrate: note, pillar: {word: counted}, threshold: {count: 3, within: 800000h}}
- {name: debounced, tag: sample/debounced, orchestrate: note, pillar: {word: 'debounced-$[[ len(events) ]]'}, debounce: 1m}
- {name: paused, tag: sample/paused, orchestrate: note, pillar: {word: paused}}
- {name: limited, tag: sample/limited, orchestrate: slot, pillar: {word: '$[[ data.word ]]'}, concurrency: {limit: 1, overflow: queue}}
- {name: clock, cron: '* * * * *', orchestrate: tick}
`)
	l.write("states/note.sls", says("{{ pillar.word }}"))
	l.write("states/tick.sls", step("tick", "exit 0"))
	l.write("states/slot.sls", stepOf("hold", "natron.approval", "name: Go?")+says("{{ pillar.word }}"))
}

// runOf returns the id of the oldest run of a runbook.
func (l *lab) runOf(runbook string) string {
	l.t.Helper()
	for _, run := range slices.Backward(l.runs()) {
		if run.Name == runbook {
			return run.ID
		}
	}
	require.FailNow(l.t, "there is no run of "+runbook)
	return ""
}

// outcomeOf sends an event, and returns what its one rule made of it.
func (l *lab) outcomeOf(tag string, data ...string) api.Reaction {
	l.t.Helper()
	event, err := l.client().Decided(l.t.Context(), l.id(append([]string{"emit", tag}, data...)...))
	require.NoError(l.t, err)
	require.Len(l.t, event.Reactions, 1)
	return event.Reactions[0]
}

func TestMakeSample(t *testing.T) {
	if !*makeSample {
		t.Skip("only with -make-sample")
	}
	dir, err := filepath.Abs(filepath.Join(samples, strconv.Itoa(journal.Format)))
	require.NoError(t, err)
	require.NoFileExists(t, filepath.Join(dir, sampleArchive), "a released sample never changes")
	l := newLab(t)
	writeSampleRules(l)
	l.set("master", "shop: {password: "+sampleSecret+"}")
	f := l.startFleet("m1")
	leave := func(runbook, sls string, status orchestrate.Status) {
		f.write("states/"+runbook+".sls", sls)
		f.awaitStatus(f.begin(runbook), status)
	}

	leave("finished", onMinions("job", "m1", "echo hello"), succeeded)
	leave("broken", step("bad", "exit 7"), failed)
	emit := f.on("master", "natron", "emit", "sample/large", "-")
	emit.Stdin = strings.NewReader(fmt.Sprintf(`{"text": %q}`, strings.Repeat("word ", sampleWords)))
	require.Zero(t, f.run(emit).code)
	leave("approval", stepOf("ask", "natron.approval", "name: Go?")+says("{{ opts.shop.password }}"), waiting)
	f.ok("emit", "sample/throttled", "--wait")
	f.outcomeOf("sample/counted")
	f.awaitStatus(f.outcomeOf("sample/limited", "word=first").Runs[0], waiting)
	f.ok("rules", "pause", "paused")
	f.minions["m1"].stop(syscall.SIGTERM)

	// An orderly stop writes a checkpoint, and what follows is its tail.
	f.master.stop(syscall.SIGTERM)
	f.restartMaster()
	f.outcomeOf("sample/counted")
	f.outcomeOf("sample/limited", "word=second")
	f.ok("emit", "sample/debounced")
	f.ok("emit", "sample/debounced")
	leave("event", stepOf("wait", "salt.wait_for_event", "name: sample/awaited", "timeout: 0")+says("heard"), waiting)
	leave("job", onMinions("job", "m1", "echo hello", "timeout: 3000000000")+says("returned"), orchestrate.StatusRunning)
	f.master.await("the job is out", func() bool { return len(f.show(f.runOf("job")).Jobs) > 0 })
	leave("sleep", stepOf("nap", "natron.sleep", "duration: 1m")+says("woke"), waiting)

	require.NoError(t, os.MkdirAll(dir, 0o755))
	f.ok("backup", filepath.Join(dir, sampleArchive))
	key, _ := f.read(minionKeyFile)
	require.NoError(t, os.WriteFile(filepath.Join(dir, sampleKey), []byte(key), 0o600))
}

func TestEverySampleOpens(t *testing.T) {
	t.Parallel()
	for format := 1; format <= journal.Format; format++ {
		t.Run(strconv.Itoa(format), func(t *testing.T) {
			f := restoreSample(newLab(t), filepath.Join(samples, strconv.Itoa(format)))
			checkSampleHistory(f)
			checkSampleControls(f)
			finishSampleRuns(f)
			checkSampleTimers(f)
		})
	}
}

func restoreSample(l *lab, dir string) *fleet {
	for from, to := range map[string]string{sampleArchive: sampleArchive, sampleKey: minionKeyFile} {
		data, err := os.ReadFile(filepath.Join(dir, from))
		require.NoError(l.t, err)
		require.NoError(l.t, os.MkdirAll(filepath.Dir(l.path(to)), 0o700))
		require.NoError(l.t, os.WriteFile(l.path(to), data, 0o600))
	}
	writeSampleRules(l)
	l.set("master", "auto_accept: False", "keep_jobs_seconds: 0")
	l.ok("restore", sampleArchive)
	return l.startFleet()
}

func checkSampleHistory(f *fleet) {
	assert.Contains(f.t, f.awaitStatus(f.runOf("finished"), succeeded).said("job", "changes"), `"m1":"hello"`)
	assert.Contains(f.t, f.awaitStatus(f.runOf("broken"), failed).said("bad", "changes"), `"retcode":7`)
	assert.Equal(f.t, sampleWords, strings.Count(f.awaitEvent("sample/large").Data.String(), "word "))
}

func checkSampleControls(f *fleet) {
	assert.EqualValues(f.t, "throttled", f.outcomeOf("sample/throttled").Outcome)
	assert.EqualValues(f.t, "paused", f.outcomeOf("sample/paused").Outcome)
	third := f.outcomeOf("sample/counted")
	require.Len(f.t, third.Runs, 1, "two events had been counted")
	f.awaitStatus(third.Runs[0], succeeded)

	slots := f.runs("--rule", "limited")
	require.Len(f.t, slots, 2)
	assert.Equal(f.t, orchestrate.StatusQueued, slots[0].Status)
	for _, run := range slices.Backward(slots) {
		f.awaitStatus(run.ID, waiting)
		f.ok("runs", "approve", run.ID)
		f.awaitStatus(run.ID, succeeded)
	}
	assert.Subset(f.t, f.log(), []string{"counted", "first", "second"})
}

func finishSampleRuns(f *fleet) {
	for runbook, release := range map[string]func(id string){
		"approval": func(id string) { f.ok("runs", "approve", id) },
		"event":    func(string) { f.ok("emit", "sample/awaited") },
		"job":      func(string) { f.startMinions("m1") },
	} {
		id := f.runOf(runbook)
		require.False(f.t, f.show(id).Status.Ended(), runbook)
		release(id)
		f.awaitStatus(id, succeeded)
		assert.NotContains(f.t, f.ok("runs", "show", id, "--out=json"), sampleSecret)
	}
	assert.Subset(f.t, f.log(), []string{sampleSecret, "heard", "returned"})
}

func checkSampleTimers(f *fleet) {
	sleep := f.show(f.runOf("sleep"))
	if due := sleep.Started.Add(sampleTimers); time.Now().Before(due) {
		f.t.Skipf("all else has passed, but the sample's timers are not due until %s", due)
	}
	f.awaitStatus(sleep.ID, succeeded)
	f.master.await("the burst is released", func() bool { return slices.Contains(f.log(), "debounced-2") })
	f.master.await("the clock makes up for the ticks that it missed", func() bool {
		return slices.ContainsFunc(f.runs("--rule", "clock"), func(run api.RunSummary) bool {
			return f.event(run.Event).Data.Get("missed") != value.Int(0)
		})
	})
}

func TestANewerFormatIsRefusedAtStart(t *testing.T) {
	t.Parallel()
	commit := nats.Header{"Natron-Format": {strconv.Itoa(journal.Format + 1)}, "Natron-Covers": {"1"}}
	record := new(pack.Codec).Marshal(&struct {
		Format int `pack:"format"`
	}{bucket.Format + 1})
	for _, c := range []struct {
		msg    *nats.Msg
		format int
	}{
		{&nats.Msg{Subject: "natron.log.events", Header: commit}, journal.Format},
		{&nats.Msg{Subject: "natron.log.records.0", Header: commit}, journal.Format},
		{&nats.Msg{Subject: "natron.log.checkpoint.0", Header: commit}, journal.Format},
		{&nats.Msg{Subject: "$KV.NATRON_KEYS.keys.bTE", Data: record}, bucket.Format},
		{&nats.Msg{Subject: "$KV.NATRON_MINIONS.grains.bTE", Data: record}, bucket.Format},
	} {
		t.Run(c.msg.Subject, func(t *testing.T) {
			l := newLab(t)
			l.startMaster().stop(syscall.SIGTERM)
			server, err := bus.Start(bus.Config{Dir: l.path(masterData), Logger: slog.New(slog.DiscardHandler)})
			require.NoError(t, err)
			js, err := jetstream.New(server.Conn)
			if err == nil {
				_, err = js.PublishMsg(t.Context(), c.msg)
			}
			require.NoError(t, server.Close())
			require.NoError(t, err)

			assert.Regexp(t, fmt.Sprintf(`is in format "?%d"?, and this natron reads format %d`, c.format+1, c.format), l.refusal("master"))
		})
	}
}
