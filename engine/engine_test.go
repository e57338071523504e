package engine_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/engine"
	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

func TestAThousandRunsAtOnceEachSeeOnlyTheirOwnPillar(t *testing.T) {
	const n = 1000
	var arrived sync.WaitGroup
	arrived.Add(n)
	config := configure(t, map[string]string{"mutate.sls": `
{% do pillar['shared']['seen'].append(pillar['n']) %}
{% do pillar['shared'].update({'k' ~ pillar['n']: 1}) %}
{% do opts.update({'mine': pillar['n']}) %}
meet:
  t.meet:
    - name: {{ [pillar['shared'], opts['mine'], salt['pillar.get']('n')] | json | json }}
`}, state("t.meet", func(_ context.Context, call *orchestrate.Call, name value.Value) orchestrate.Result {
		arrived.Done()
		arrived.Wait() // so all are under way together
		return orchestrate.Result{Comment: value.Str(fmt.Sprint(name, call.Pillar.Get("shared"), call.Pillar.Get("n")))}
	}))
	config.Pillar, config.MaxSteps = valuetest.Map(t, "{shared: {seen: []}}"), n
	e := start(t, config)

	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			id, err := e.Emit(t.Context(), "go/mutate", value.NewMap(value.F("n", value.Int(i))))
			runs, waitErr := e.Wait(t.Context(), id)
			if assert.NoError(t, errors.Join(err, waitErr)) && assert.Len(t, runs, 1) && assert.Len(t, runs[0].Steps, 1, runs[0].Errors) {
				want := fmt.Sprintf(`[{"k%[1]d": 1, "seen": [%[1]d]}, %[1]d, %[1]d] {"seen":[]} %[1]d`, i)
				assert.Equal(t, want, runs[0].Steps[0].Comment.Text())
			}
		})
	}
	wg.Wait()
}

func TestAPanicFailsItsStepAlone(t *testing.T) {
	e := start(t, configure(t, map[string]string{"oops.sls": `
boom: t.panic
skipped: {test.nop: [require: [boom]]}
mend: {test.succeed_with_changes: [onfail: [boom]]}
`}, state("t.panic", func(context.Context, *orchestrate.Call, value.Value) orchestrate.Result { panic("out of cheese") })))
	run := e.wait(e.emit("go/oops", "{}"))
	assert.Equal(t, orchestrate.StatusFailed, run.Status)
	require.Len(t, run.Steps, 3)
	assert.Contains(t, run.Steps[0].Comment.Text(), "t.panic panicked: out of cheese")
	assert.Equal(t, orchestrate.Failed, run.Steps[1].Verdict)
	assert.Equal(t, orchestrate.OK, run.Steps[2].Verdict)
}

func TestABrokenTemplateFailsOnlyItsOwnReaction(t *testing.T) {
	config := configure(t, map[string]string{"fine.sls": "a: test.nop", "broken.sls": "# one\n{{ data['a']['b'] }}", "bad.sls": "\n\n{{ nope }}"})
	config.Rules = append(config.Rules, reactor.Rule{Tags: []string{"go/fine"}, React: []string{"salt://broken.sls", "salt://absent.sls"}})
	e := start(t, config)

	runs, err := e.Wait(t.Context(), e.emit("go/fine", "{}"))
	require.ErrorContains(t, err, "broken.sls:2: ")
	require.ErrorContains(t, err, "absent.sls")
	require.Len(t, runs, 1)
	assert.Equal(t, orchestrate.StatusSucceeded, runs[0].Status)

	run := e.wait(e.emit("go/bad", "{}"))
	assert.Equal(t, orchestrate.StatusFailed, run.Status)
	assert.Contains(t, run.Errors[0], "bad.sls:3: ")
}

func TestANestedRunGetsItsOwnTypedPillar(t *testing.T) {
	e := start(t, configure(t, map[string]string{
		"outer.sls": "nest:\n  salt.runner:\n    - name: state.orch\n    - mods: inner\n    - pillar: {hosts: [a, b], n: 7}\nown: t.pillar",
		"inner.sls": "own: t.pillar",
	}, state("t.pillar", func(_ context.Context, call *orchestrate.Call, _ value.Value) orchestrate.Result {
		return orchestrate.Result{Changes: call.Pillar.Without("_stamp")}
	})))
	run := e.wait(e.emit("go/outer", "{n: parent}"))
	require.Equal(t, orchestrate.StatusSucceeded, run.Status)
	assert.Contains(t, run.Steps[0].Changes.String(), `"changes":{"hosts":["a","b"],"n":7}`)
	assert.JSONEq(t, `{"n":"parent"}`, run.Steps[1].Changes.String())
}

func TestEventsThatARunSendsReachRules(t *testing.T) {
	heard := make(chan string, 10)
	config := configure(t, map[string]string{
		"first.sls":  "go/second: {event.send: [data: {n: {{ pillar.n + 1 }}}]}",
		"second.sls": "n is {{ pillar.n }}: t.hear",
		"done.sls":   "success is {{ event.data.success }}: t.hear",
	}, state("t.hear", func(_ context.Context, _ *orchestrate.Call, name value.Value) orchestrate.Result {
		heard <- fmt.Sprint(name)
		return orchestrate.Result{}
	}))
	config.Rules = append(config.Rules, reactor.Rule{
		Name: "done", Tags: []string{"salt/run/*/ret"}, When: `data.fun_args[0].mods == "second"`, Orchestrate: []string{"done"},
	})
	start(t, config).emit("go/first", "{n: 1}")
	assert.Equal(t, "n is 2", <-heard)
	assert.Equal(t, "success is True", <-heard)
}

func TestStartRunsARunbookWithoutAnEvent(t *testing.T) {
	e := start(t, configure(t, map[string]string{"direct.sls": "a: test.nop\nb: test.nop"}))
	id, err := e.Start(t.Context(), orchestrate.Request{Kind: orchestrate.Runner, Fun: "state.orchestrate", Args: value.Strings("direct")})
	require.NoError(t, err)
	run := e.wait(id)
	assert.Equal(t, orchestrate.StatusSucceeded, run.Status)
	assert.Len(t, run.Steps, 2)
}

func TestCancelStopsTheStepUnderWay(t *testing.T) {
	began, ended := make(chan string), make(chan struct{})
	e := start(t, configure(t, map[string]string{"slow.sls": "a: t.block\nb: test.nop"},
		state("t.block", func(ctx context.Context, call *orchestrate.Call, _ value.Value) orchestrate.Result {
			defer close(ended)
			began <- call.Run
			<-ctx.Done()
			return orchestrate.Result{}
		})))
	e.emit("go/slow", "{}")
	id := <-began
	require.NoError(t, e.Cancel(t.Context(), id))
	<-ended
	run := e.wait(id)
	assert.Equal(t, orchestrate.StatusCancelled, run.Status)
	assert.Len(t, run.Steps, 1)
	require.ErrorContains(t, e.Cancel(t.Context(), id), "has already ended")
	require.ErrorContains(t, e.Cancel(t.Context(), "1"), "not found")
}

func TestRunsAndHistoryOutlastARestartAndTheLossOfTheIndex(t *testing.T) {
	var firsts atomic.Int32
	var restarted atomic.Bool
	waiting := make(chan struct{})
	config := configure(t, map[string]string{"two.sls": "a: t.count\nb: t.wait", "one.sls": "a: test.nop"},
		state("t.count", func(context.Context, *orchestrate.Call, value.Value) orchestrate.Result {
			firsts.Add(1)
			return orchestrate.Result{}
		}),
		state("t.wait", func(_ context.Context, call *orchestrate.Call, _ value.Value) orchestrate.Result {
			if call.Wake == nil {
				close(waiting)
			}
			if restarted.Load() {
				return orchestrate.Result{Changes: call.Pillar}
			}
			return orchestrate.Result{Await: &orchestrate.Await{For: 10 * time.Millisecond}}
		}))
	config.Pillar = value.NewMap(value.F("password", value.MarkedStr("hunter2", value.Secret)))
	e := start(t, config)
	large := strings.Repeat("x", 2<<20)
	finished, open := e.emit("go/one", "{}"), e.emit("go/two", "{large: "+large+"}")
	e.wait(finished)
	<-waiting
	e.stop()

	require.NoError(t, filepath.WalkDir(config.Dir, func(path string, _ os.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		assert.NotContains(t, string(data), "hunter2", path)
		return err
	}))
	require.NoError(t, os.WriteFile(filepath.Join(config.Dir, "history.db"), []byte("damaged"), 0o600))
	require.NoError(t, os.Remove(filepath.Join(config.FileRoots[0], "two.sls")))
	restarted.Store(true)
	e = start(t, config)
	assert.Equal(t, orchestrate.StatusSucceeded, e.wait(finished).Status)
	pillar := e.wait(open).Steps[1].Changes
	assert.Equal(t, value.MarkedStr(large, value.Outside), pillar.Get("large"))
	assert.Equal(t, config.Pillar.Get("password"), pillar.Get("password"))
	assert.EqualValues(t, 1, firsts.Load())
}

func TestADamagedIndexIsRebuilt(t *testing.T) {
	config := configure(t, map[string]string{"one.sls": "a: test.nop"})
	e := start(t, config)
	id := e.emit("go/one", "{}")
	e.wait(id)
	e.stop()
	index := filepath.Join(config.Dir, "history.db")
	twoPages := 2 * os.Getpagesize()
	for _, damage := range []func([]byte) []byte{
		func(data []byte) []byte { return data[:twoPages] },
		func(data []byte) []byte { return append(data[:twoPages], make([]byte, len(data)-twoPages)...) },
	} {
		data, err := os.ReadFile(index)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(index, damage(data), 0o600))
		e = start(t, config)
		assert.Equal(t, orchestrate.StatusSucceeded, e.wait(id).Status)
		e.stop()
	}
}

func TestALogThatHasLostCommitsIsRefused(t *testing.T) {
	config := configure(t, map[string]string{"one.sls": "a: test.nop"})
	start(t, config).stop()
	store, earlier := filepath.Join(config.Dir, "jetstream"), filepath.Join(t.TempDir(), "jetstream")
	require.NoError(t, os.CopyFS(earlier, os.DirFS(store)))
	e := start(t, config)
	e.wait(e.emit("go/one", "{}"))
	e.stop()
	require.NoError(t, os.RemoveAll(store))
	require.NoError(t, os.CopyFS(store, os.DirFS(earlier)))

	_, err := engine.New(t.Context(), config)
	require.ErrorContains(t, err, "the log has lost its end")
}

func TestASecretThatAnErrorRepeatsStaysSecret(t *testing.T) {
	config := configure(t, map[string]string{
		"path.sls": "a: {file.touch: [name: '/no/such/{{ pillar.password }}/file']}",
		"mods.sls": "a: {salt.runner: [name: state.orch, mods: '{{ pillar.password }}']}",
	})
	config.Pillar = value.NewMap(value.F("password", value.MarkedStr("hunter2", value.Secret)))
	e := start(t, config)
	for _, tag := range []string{"go/path", "go/mods"} {
		run := e.wait(e.emit(tag, "{}"))
		assert.Equal(t, orchestrate.StatusFailed, run.Status)
		assert.Contains(t, fmt.Sprint(run.Steps), value.Mask)
		assert.NotContains(t, fmt.Sprint(run.Steps), "hunter2")
	}
}

func TestOnTheProgramsOwnConnection(t *testing.T) {
	server, err := bus.Start(bus.Config{Dir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	config := configure(t, map[string]string{"one.sls": "a: test.nop"})
	config.Conn, config.Subject = server.Conn, "app.events"
	e := start(t, config)

	replies, err := server.Conn.SubscribeSync("_INBOX.test")
	require.NoError(t, err)
	ask := func(body string) value.Map {
		require.NoError(t, server.Conn.PublishRequest("app.events", replies.Subject, []byte(body)))
		reply, err := replies.NextMsgWithContext(t.Context())
		require.NoError(t, err)
		return valuetest.Map(t, string(reply.Data))
	}
	assert.Equal(t, orchestrate.StatusSucceeded, e.wait(fmt.Sprint(ask(`{"tag": "go/one"}`).Get("id"))).Status)
	assert.Contains(t, fmt.Sprint(ask(`{"tga": "go/one"}`).Get("error")), `no "tga"; closest is "tag"`)
	e.stop()
	assert.True(t, server.Conn.IsConnected())
}

func TestBadConfigIsRefused(t *testing.T) {
	_, err := engine.New(t.Context(), engine.Config{})
	require.ErrorContains(t, err, "Dir is not set")
	_, err = engine.New(t.Context(), engine.Config{Dir: t.TempDir(), Rules: []reactor.Rule{{Name: "x", Tags: []string{"t"}}}})
	require.ErrorContains(t, err, "starts nothing")

	config := configure(t, map[string]string{})
	start(t, config)
	_, err = engine.New(t.Context(), config)
	require.ErrorContains(t, err, "in use by another natron")
}

// BenchmarkRun measures from an event to the end of the one-step run that it starts,
// through a reaction file and a runbook, with every commit synced to disk.
func BenchmarkRun(b *testing.B) {
	for _, inFlight := range []int{1, 256} {
		b.Run(fmt.Sprint(inFlight, " in flight"), func(b *testing.B) {
			e := start(b, configure(b, map[string]string{"touch.sls": "touch:\n  file.touch:\n    - name: " + b.TempDir() + "/{{ pillar['name'] }}\n"}))
			var sent atomic.Int64
			var wg sync.WaitGroup
			b.ReportAllocs()
			b.ResetTimer()
			for range inFlight {
				wg.Go(func() {
					for n := sent.Add(1); n <= int64(b.N); n = sent.Add(1) {
						id, err := e.Emit(b.Context(), "go/touch", value.NewMap(value.F("name", value.Str(fmt.Sprint("f", n)))))
						if runs, waitErr := e.Wait(b.Context(), id); err != nil || waitErr != nil || runs[0].Status != orchestrate.StatusSucceeded {
							b.Error(runs, err, waitErr)
							return
						}
					}
				})
			}
			wg.Wait()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "runs/s")
		})
	}
}
