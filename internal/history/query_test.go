package history

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/ids"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
)

// filler gives an index commits that its empty log does not have.
type filler struct {
	*History
	tb    testing.TB
	now   time.Time
	clock ids.Clock
	seq   uint64
}

func newFiller(tb testing.TB) *filler {
	logger := slog.New(slog.DiscardHandler)
	server, err := bus.Start(bus.Config{Dir: tb.TempDir(), Logger: logger})
	require.NoError(tb, err)
	log, err := journal.Open(tb.Context(), store.Store{Conn: server.Conn}, nil, journal.Origin{})
	require.NoError(tb, err)
	h, err := Open(log, filepath.Join(tb.TempDir(), "history.db"), logger)
	require.NoError(tb, err)
	tb.Cleanup(func() {
		assert.NoError(tb, h.Close())
		assert.NoError(tb, server.Close())
	})
	return &filler{History: h, tb: tb, now: time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC)}
}

func (f *filler) commit(records ...core.Record) {
	f.seq++
	if err := f.index(journal.Commit{Seq: f.seq, Records: records}); err != nil {
		f.tb.Fatal(err)
	}
}

func (f *filler) event(tag string, at time.Time) core.Record {
	return core.Record{Event: &reactor.Event{ID: f.clock.Next(f.now).Event(0), Tag: tag, Time: at}}
}

// run adds an event, and a run that it starts with its four events.
func (f *filler) run(tag, rule string, status orchestrate.Status) (id string) {
	f.now = f.now.Add(100 * time.Millisecond)
	cause, id := f.event(tag, f.now), f.clock.Next(f.now).Job()
	f.commit(
		cause,
		core.Record{Matched: &core.Matched{ID: cause.Event.ID, Matches: []reactor.Match{{Rule: rule, Outcome: reactor.Ran}}}},
		core.Record{Opened: &core.Opened{Run: id, At: f.now, Rule: rule, Cause: reactor.Cause{Event: cause.Event.ID}}},
		core.Record{Reacted: &core.Reacted{Reaction: core.Reaction{Event: cause.Event.ID}, Rule: rule, Outcome: reactor.Ran}},
		core.Record{Stepped: &core.Stepped{Run: id, Status: status}},
		f.event("salt/run/"+id+"/new", f.now), f.event("natron/run/"+id+"/running", f.now),
		f.event("salt/run/"+id+"/ret", f.now), f.event("natron/run/"+id+"/"+string(status), f.now),
	)
	return id
}

func (f *filler) runIDs(filter RunFilter) (found []string) {
	runs, err := f.Runs(f.tb.Context(), filter)
	require.NoError(f.tb, err)
	for _, run := range runs {
		found = append(found, run.ID)
	}
	return found
}

func (f *filler) places(filter EventFilter) []core.Position {
	places, err := f.findEvents(f.tb.Context(), filter)
	require.NoError(f.tb, err)
	return places
}

func TestAGlobFindsWhatAPlainScanWould(t *testing.T) {
	f, random := newFiller(t), rand.New(rand.NewPCG(1, 2))
	var tags []string
	for i := range 1500 {
		id := ids.Clock(f.now.UnixMicro() + int64(i)*7919).Job()
		tag := []string{"salt/job/" + id + "/ret/web" + fmt.Sprint(i/300), id, "build/" + fmt.Sprint(i), "a/" + id + "/" + id, "x[" + id + "]/é"}[random.IntN(5)]
		tags = append(tags, tag)
		f.commit(f.event(tag, f.now))
	}
	for range 400 {
		// One tag, with stretches of it turned into wildcards.
		pattern := []rune(tags[random.IntN(len(tags))])
		for range random.IntN(4) {
			at := random.IntN(len(pattern))
			wildcard, end := []string{"?", "[0-9]", "[!a]", "*", "*", "*"}[random.IntN(6)], at+1
			if wildcard == "*" {
				end = at + random.IntN(len(pattern)-at+1)
			}
			pattern = slices.Replace(pattern, at, end, []rune(wildcard)...)
		}
		var want []core.Position
		compiled := glob.Compile(string(pattern))
		for i, tag := range slices.Backward(tags) {
			if compiled.Match(tag) {
				want = append(want, core.Position{Seq: uint64(i + 1)})
			}
		}
		require.Equal(t, want, f.places(EventFilter{Tag: string(pattern)}), string(pattern))
	}
}

func TestRunsAreFoundByWhatTheyAreNow(t *testing.T) {
	f := newFiller(t)
	old := f.run("deploy/web", "deploy", orchestrate.StatusWaiting)
	between := f.now.Add(time.Millisecond)
	var rest []string
	for range 3 * blockSize {
		rest = append(rest, f.run("ping", "deploy-all", orchestrate.StatusSucceeded))
	}
	slices.Reverse(rest)
	for _, filter := range []RunFilter{{Status: orchestrate.StatusWaiting}, {Rule: "deploy"}, {Tag: "*/web"}, {Until: between}} {
		assert.Equal(t, []string{old}, f.runIDs(filter), filter)
	}
	assert.Equal(t, rest, f.runIDs(RunFilter{Since: between}))
	assert.Equal(t, rest[101:][:blockSize], f.runIDs(RunFilter{Before: rest[100], Limit: blockSize}))
	assert.Len(t, f.places(EventFilter{Rule: "deploy"}), 1)

	f.commit(core.Record{Closed: &core.Closed{Run: old, Status: orchestrate.StatusFailed}})
	assert.Empty(t, f.runIDs(RunFilter{Status: orchestrate.StatusWaiting}))
	assert.Empty(t, f.runIDs(RunFilter{Status: orchestrate.StatusFailed, Rule: "deploy-all"}))
	assert.Equal(t, []string{old}, f.runIDs(RunFilter{Status: orchestrate.StatusFailed, Rule: "deploy"}))
}

func TestAnEventIsListedByItsTimeAndNotItsID(t *testing.T) {
	f := newFiller(t)
	f.commit(f.event("punctual", f.now))
	f.commit(f.event("late/tick", f.now.Add(-time.Hour)))
	assert.Equal(t, []core.Position{{Seq: 1}}, f.places(EventFilter{Since: f.now}))
	assert.Equal(t, []core.Position{{Seq: 2}}, f.places(EventFilter{Until: f.now}))
}

// BenchmarkAMillionRuns times the index alone. Listing events also reads their commits.
func BenchmarkAMillionRuns(b *testing.B) {
	const runs = 1_000_000
	f, began := newFiller(b), time.Now()
	first := f.run("rare/first", "rare", orchestrate.StatusCancelled)
	early := f.now.Add(time.Minute)
	for i := range runs {
		status := orchestrate.StatusSucceeded
		if i%1000 == 0 {
			status = orchestrate.StatusFailed
		}
		f.run(fmt.Sprintf("deploy/host%d/done", i), fmt.Sprint("rule", i%20), status)
	}
	require.NoError(b, f.flushNow())
	file, err := os.Stat(f.path)
	require.NoError(b, err)
	b.Logf("indexing took %s a run, and the file has %d MiB", time.Since(began)/runs, file.Size()>>20)

	measure := func(name string, want int, find func() int) {
		b.Run(strings.ReplaceAll(name, "/", "|"), func(b *testing.B) {
			for b.Loop() {
				require.Equal(b, want, find())
			}
		})
	}
	for _, c := range []struct {
		name   string
		filter RunFilter
		want   int
	}{
		{"all", RunFilter{}, 1000},
		{"scattered status", RunFilter{Status: orchestrate.StatusFailed}, 1000},
		{"rare status", RunFilter{Status: orchestrate.StatusCancelled}, 1},
		{"absent rule", RunFilter{Rule: "none"}, 0},
		{"status and rule that never meet", RunFilter{Status: orchestrate.StatusFailed, Rule: "rule7"}, 0},
		{"rare tag", RunFilter{Tag: "*/host77/*"}, 1},
		{"until", RunFilter{Until: early}, 600},
	} {
		c.filter.Limit = 1000
		measure("runs, "+c.name, c.want, func() int { return len(f.runIDs(c.filter)) })
	}
	for _, c := range []struct {
		filter EventFilter
		want   int
	}{
		{EventFilter{Tag: "natron/run/*/failed"}, 1000},
		{EventFilter{Tag: "salt/run/*/failed"}, 0},
		{EventFilter{Tag: "*nothing*"}, 0},
		{EventFilter{Tag: "deploy/*/ret"}, 0},
		{EventFilter{Tag: "salt/run/" + first + "/*"}, 2},
		{EventFilter{Tag: "*" + first + "*"}, 4},
		{EventFilter{Rule: "rare"}, 1},
	} {
		c.filter.Limit = 1000
		measure("events, "+c.filter.Tag+c.filter.Rule, c.want, func() int { return len(f.places(c.filter)) })
	}
}
