package beacons_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/beacons"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/internal/wire/wiretest"
	"github.com/natron/natron/value"
)

// machine runs one beacon, called b, by a fake clock. DIR stands for its directory.
type machine struct {
	t   *testing.T
	dir string
	log wiretest.Log

	mu       sync.Mutex
	events   []string
	answer   value.Value // of any function; with nil it fails
	hangs    bool
	applying bool
	ended    chan struct{}
}

func onMachine(t *testing.T, test func(*machine)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(&machine{t: t, dir: t.TempDir(), ended: make(chan struct{})}) })
}

func (m *machine) start(kind, settings string) {
	given := valuetest.Map(m.t, strings.ReplaceAll(settings, "DIR", m.dir)).With("beacon_module", value.Str(kind))
	b, err := beacons.Parse(config.Entry{Name: "b", Located: config.Located{Value: given}})
	require.NoError(m.t, err)
	var wg sync.WaitGroup
	wg.Go(func() {
		b.Run(m.t.Context(), beacons.Host{ID: "web1", Call: m.call, Send: m.send, StateRun: m.stateRun, Logger: m.log.Logger()})
	})
	m.t.Cleanup(wg.Wait)
	synctest.Wait()
}

func (m *machine) with(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func (m *machine) answers(yaml string) { m.with(func() { m.answer = valuetest.YAML(m.t, yaml) }) }

func (m *machine) call(ctx context.Context, _ string, _ ...value.Value) (answer value.Value, err error) {
	var hangs bool
	m.with(func() { answer, hangs, m.hangs = m.answer, m.hangs, false })
	if hangs {
		<-ctx.Done()
	}
	if answer == nil {
		return nil, errors.New("out of order")
	}
	return answer, ctx.Err()
}

func (m *machine) send(tag string, data value.Map) error {
	event := strings.TrimPrefix(tag, "salt/beacon/web1/b/") + " " + string(value.JSON(data))
	m.with(func() { m.events = append(m.events, strings.ReplaceAll(event, m.dir, "DIR")) })
	return nil
}

func (m *machine) stateRun() (running bool, ended <-chan struct{}) {
	m.with(func() { running, ended = m.applying, m.ended })
	return running, ended
}

// after returns the events that are new once so many seconds have passed.
func (m *machine) after(seconds int) (events []string) {
	time.Sleep(time.Duration(seconds) * time.Second)
	synctest.Wait()
	m.with(func() { events, m.events = m.events, nil })
	return events
}

func (m *machine) path(name string) string { return filepath.Join(m.dir, name) }

func (m *machine) add(name, text string) {
	require.NoError(m.t, os.MkdirAll(filepath.Dir(m.path(name)), 0o700))
	file, err := os.OpenFile(m.path(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	require.NoError(m.t, err)
	_, err = file.WriteString(text)
	require.NoError(m.t, errors.Join(err, file.Close()))
}

func TestFaults(t *testing.T) {
	for given, want := range map[string]string{
		"memusag: []":                          `unknown beacon "memusag"; closest is "memusage"`,
		"memusage: [90]":                       "got 90, want a list of `- key: value`",
		"memusage: []":                         "it needs percent",
		"memusage: [percent: 120%]":            `percent: got "120%", want a share`,
		"memusage: [percent: 1, interval: 0]":  "must be at least 10ms",
		"diskusage: ['(': 5]":                  "(: ",
		"load: [averages: {1m: [2, 1]}]":       "averages: 1m: got [2,1], want the least and the most",
		"log: [file: /x, tags: {a: {}}]":       "tags: a: it needs regex",
		"service: [services: {a: {dealy: 1}}]": `services: a: dealy: unknown key; closest is "delay"`,
		"status: [loadav: all]":                `there is no status.loadav; closest is "loadavg"`,
	} {
		entries, err := new(config.Common).Entries("beacons", valuetest.Map(t, "{beacons: {"+given+"}}"))
		require.NoError(t, err)
		_, err = beacons.Parse(entries[0])
		require.ErrorContains(t, err, "pillar beacons:"+entries[0].Name+": ")
		require.ErrorContains(t, err, want)
	}
}

func TestServiceReportsChangesOnceTheyHaveLasted(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.answers("true")
		m.add("pid", "1")
		m.start("service", "{services: {nginx: {onchangeonly: true, emitatstartup: false, delay: 5, uncleanshutdown: DIR/pid}}}")
		assert.Empty(t, m.after(10))
		m.answers("false")
		assert.Empty(t, m.after(5))
		assert.Equal(t, []string{`nginx {"nginx":{"running":false,"uncleanshutdown":true},"service_name":"nginx"}`}, m.after(60))
	})
}

func TestIntervalFailureAndHang(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.start("service", "{interval: 10, services: {nginx: null}}")
		assert.Empty(t, m.after(30))
		assert.Equal(t, 1, strings.Count(m.log.String(), "out of order"))
		m.answers("true")
		assert.Len(t, m.after(30), 3)
		m.with(func() { m.hangs = true })
		assert.Empty(t, m.after(69))
		assert.NotEmpty(t, m.after(11))
		assert.Contains(t, m.log.String(), "has not answered")
	})
}

func TestLoadReportsLeavingItsBand(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.answers("{1-min: 3.0, 5-min: 9.0, 15-min: 0.5}")
		m.start("load", "{averages: {1m: [0, 2]}, onchangeonly: true}")
		event := []string{` {"1m":3.0,"5m":9.0,"15m":0.5}`}
		assert.Equal(t, event, m.after(5))
		m.answers("{1-min: 2.0, 5-min: 9.0, 15-min: 0.5}")
		assert.Empty(t, m.after(5))
		m.answers("{1-min: 3.0, 5-min: 9.0, 15-min: 0.5}")
		assert.Equal(t, event, m.after(5))
	})
}

func TestReadings(t *testing.T) {
	for _, c := range []struct{ kind, settings, want string }{
		{"memusage", "{percent: 0%, run_once: true}", `^ {"memusage":\d+\.\d}$`},
		{"memusage", "{percent: 100%}", `^$`},
		{"memusage", "{percent: 0%, enabled: false}", `^$`},
		{"diskusage", "{/: 0%, interval: 60}", `^ {"diskusage":\d+\.\d,"mount":"/"}$`},
		{"status", "{loadavg: [1-min], interval: 60}", `^2000-01-01T00:00:00.000000 {"data":{"loadavg":{"1-min":1.5}}}$`},
	} {
		onMachine(t, func(m *machine) {
			m.answers("{1-min: 1.5, 5-min: 1.0}")
			m.start(c.kind, c.settings)
			assert.Regexp(t, c.want, strings.Join(m.after(3), "\n"))
		})
	}
}

func TestLogSurvivesRotationAndTruncation(t *testing.T) {
	onMachine(t, func(m *machine) {
		expect := func(lines ...string) {
			t.Helper()
			for i, line := range lines {
				lines[i] = `bad {"match":"yes","raw":"` + line + `","error":""}`
			}
			assert.Equal(t, lines, m.after(1))
		}
		m.add("log", "E old\n")
		m.start("log", "{file: DIR/log, tags: {bad: {regex: 'E '}}}")
		m.add("log", "E one\r\nnot E \nE tw")
		expect("E one")
		m.add("log", "o\n")
		require.NoError(t, os.Rename(m.path("log"), m.path("log.1")))
		m.add("log", "E three\n")
		expect("E two", "E three")
		m.add("log.1", "E late\n")
		expect("E late")
		require.NoError(t, os.Truncate(m.path("log"), 0))
		m.add("log", "E longer than before\n")
		expect("E longer than before")
		m.add("log", "E "+strings.Repeat("x", 100<<10)+"\n")
		expect("E " + strings.Repeat("x", 64<<10-2))
		expect()
	})
}
