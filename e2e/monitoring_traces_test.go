package e2e

import (
	"encoding/hex"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

const (
	senderTrace = "4bf92f3577b34da6a3ce929d0e0e4736"
	senderSpan  = "00f067aa0ba902b7"
	traceparent = "00-" + senderTrace + "-" + senderSpan + "-01"
)

// collector takes OTLP over HTTP.
type collector struct {
	mu    sync.Mutex
	spans []*otlp.Span
	raw   []byte
}

// collect has the master send its spans to a new collector.
func (l *lab) collect(settings string) *collector {
	c := &collector{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the test has crashed the master
		}
		assert.Equal(l.t, "POST /v1/traces application/x-protobuf collector-key", r.Method+" "+r.URL.Path+" "+r.Header.Get("Content-Type")+" "+r.Header.Get("X-Team"))
		var data otlp.TracesData
		assert.NoError(l.t, proto.Unmarshal(body, &data))
		c.mu.Lock()
		defer c.mu.Unlock()
		c.raw = append(c.raw, body...)
		for _, resource := range data.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				c.spans = append(c.spans, scope.Spans...)
			}
		}
	}))
	l.t.Cleanup(server.Close)
	l.set("master", "tracing: {endpoint: '"+server.URL+"', headers: {X-Team: collector-key}, "+settings+"}")
	return c
}

// trees draws each trace, with its spans below their parents, by name. One whose parent is missing shows that id.
func (c *collector) trees() map[string]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	below, known := map[string][]*otlp.Span{}, map[string]bool{}
	for _, s := range c.spans {
		parent := string(s.TraceId) + string(s.ParentSpanId)
		below[parent], known[string(s.TraceId)+string(s.SpanId)] = append(below[parent], s), true
	}
	var draw func(s *otlp.Span, margin string) string
	draw = func(s *otlp.Span, margin string) string {
		line := margin + s.Name
		for _, a := range s.Attributes {
			if a.Key == "natron.minion" {
				line += " on " + a.Value.GetStringValue()
			}
		}
		if s.Status.GetCode() == otlp.Status_STATUS_CODE_ERROR {
			why, _, _ := strings.Cut(s.Status.Message, "\n")
			line += ": " + regexp.MustCompile(`\d{20}`).ReplaceAllString(why, "ID")
		}
		var children []string
		for _, child := range below[string(s.TraceId)+string(s.SpanId)] {
			children = append(children, draw(child, margin+"  "))
		}
		slices.Sort(children)
		return line + "\n" + strings.Join(children, "")
	}
	trees := map[string]string{}
	for _, s := range c.spans {
		if !known[string(s.TraceId)+string(s.ParentSpanId)] {
			trees[hex.EncodeToString(s.TraceId)] += "below " + hex.EncodeToString(s.ParentSpanId) + "\n" + draw(s, "")
		}
	}
	return trees
}

func TestATraceGoesFromWebhookToMinionAcrossARestart(t *testing.T) {
	l := newLab(t)
	c := l.collect("sample_percent: 0")
	l.write("pillar/top.sls", "base: {'*': [db]}")
	l.write("pillar/db.sls", "password: "+l.piped("master", password, "secret", "encrypt").stdout)
	l.write("states/release.sls", stepOf("ask", "natron.approval", "name: Go on?")+
		onMinions("upgrade", "'*'", "test $MINION = m1 # {{ pillar.password }}")+nests("nested", "child"))
	l.write("states/child.sls", stepOf("use {{ pillar.password }}", "test.configurable_test_state", "result: False", "comment: not {{ pillar.password }}"))
	l.write("states/tell.sls", stepOf("tell", "test.nop", "name: tell"))
	l.rules(`
  - {name: deploy, tag: salt/netapi/hook/deploy, orchestrate: release}
  - {name: never, tag: salt/netapi/hook/deploy, when: "false", orchestrate: release}
  - {name: alarm, tag: natron/run/*/failed, when: 'data.name == "release"', orchestrate: tell}
`)
	f := l.startFleet("m1", "m2")
	status, _ := f.master.request(http.MethodPost, "/hook/deploy", f.master.token, `{"private": "event-data"}`, "traceparent: "+traceparent)
	require.Equal(t, http.StatusOK, status)
	f.master.await("the run begins", func() bool { return len(f.runs()) > 0 })
	run := f.awaitStatus(f.runs()[0].ID, waiting)
	assert.NotContains(t, f.ok("runs", "show", "--out=json", run.ID), "collector-key")
	require.Zero(t, f.master.stop(syscall.SIGTERM).code)
	f.restartMaster()
	f.ok("runs", "approve", run.ID)
	f.settle()
	require.Zero(t, f.master.stop(syscall.SIGTERM).code)

	assert.Len(t, c.trees(), 1)
	assert.Equal(t, "below "+senderSpan+`
event webhook
  rule deploy
    run release: the step upgrade failed
      event master
        rule alarm
          run tell
            step tell
      step ask
      step nested: The runner state.orchestrate failed, as run ID
        run child: the step use ******** failed
          event master
            rule alarm
          step use ********: not ********
      step upgrade: cmd.run succeeded on 1 of 2 minions
        job cmd.run on m1
        job cmd.run on m2: return code 1
  rule never
`, c.trees()[senderTrace])
	assert.NotContains(t, string(c.raw), password)
	assert.NotContains(t, string(c.raw), "event-data")
	for _, s := range c.spans {
		if s.Name == "run release" {
			assert.EqualValues(t, run.Started.UnixNano(), s.StartTimeUnixNano)
		}
		assert.Greater(t, s.EndTimeUnixNano, s.StartTimeUnixNano, s.Name)
	}
}

func TestEachWayInContinuesATraceOrStartsOne(t *testing.T) {
	l := newLab(t)
	c := l.collect("")
	l.write("states/nop.sls", stepOf("nop", "test.nop", "name: nop"))
	l.rules("  - {name: any, tag: [in, salt/netapi/hook/in], when: 'false', orchestrate: nop}\n")
	m := l.startMaster()
	parent := func(digit, flags string) string {
		return "00-" + strings.Repeat(digit, 32) + "-" + senderSpan + "-" + flags
	}
	m.request(http.MethodPost, "/api/v1/events", m.token, `{"tag": "in"}`, "traceparent: "+parent("1", "01"))
	m.request(http.MethodPost, "/hook/in", m.token, "{}", "traceparent: "+parent("3", "00"))
	m.request(http.MethodPost, "/hook/in", m.token, "{}", "traceparent: nonsense")
	m.request(http.MethodPost, "/hook/unmatched", m.token, "{}")
	conn, _, err := l.connect(m, m.token)
	require.NoError(t, err)
	_, err = conn.RequestMsg(&nats.Msg{Subject: "natron.emit", Data: []byte(`{"tag": "in"}`), Header: nats.Header{"traceparent": {parent("2", "01")}}}, patience)
	require.NoError(t, err)
	l.ok("orch", "nop")

	m.await("the spans come while the master runs", func() bool {
		return strings.Contains(strings.Join(slices.Collect(maps.Values(c.trees())), ""), "run nop")
	})
	l.settle()
	m.stop(syscall.SIGTERM)
	trees := c.trees()
	assert.Equal(t, "below "+senderSpan+"\nevent api\n  rule any\n", trees[strings.Repeat("1", 32)])
	assert.Equal(t, "below "+senderSpan+"\nevent nats\n  rule any\n", trees[strings.Repeat("2", 32)])
	assert.Subset(t, slices.Collect(maps.Values(trees)), []string{"below \nevent webhook\n  rule any\n", "below \nrun nop\n  step nop\n"})
	assert.Len(t, trees, 4)
}
