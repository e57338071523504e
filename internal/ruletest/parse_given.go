package ruletest

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/eventtag"
	"github.com/natron/natron/internal/ingest"
	"github.com/natron/natron/internal/sim"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

func (c *Case) readMoves(list node) {
	verbs := []string{"event", "webhook", "trigger", "approve", "reject", "pause", "resume", "wait"}
	var now time.Duration
	for _, n := range list.items() {
		i := slices.IndexFunc(verbs, n.has)
		if i < 0 {
			word := fmt.Sprint(n.value)
			if m, ok := n.value.(value.Map); ok {
				for k := range m.All() {
					word = fmt.Sprint(k)
					break
				}
			}
			n.failf("%q is not something that can happen%s", word, hint(word, verbs))
			continue
		}
		m := move{line: n.line(), verb: verbs[i], at: now, by: "tester"}
		if m.read(n, c.start); m.at < now {
			n.failf("time cannot go back: this is at %s, and what comes before it at %s", m.at, now)
		}
		c.moves, now = append(c.moves, m), m.at
	}
}

func (m *move) read(n node, start time.Time) {
	known := keys{m.verb: &m.object, "at": func(n node) { m.at = n.since(start) }}
	event := reactor.Event{Source: "api"}
	var hook webhook
	switch m.verb {
	case "wait":
		var length time.Duration
		n.read(keys{"wait": &length})
		m.at += length
		return
	case "event":
		maps.Copy(known, keys{"data": &event.Data, "source": &event.Source, "id": &event.ID, "age": &m.age})
	case "webhook":
		maps.Copy(known, keys{"post": &hook.post, "get": &hook.get, "headers": &hook.headers, "age": &m.age})
	case "trigger":
		maps.Copy(known, keys{"params": &m.params, "by": &m.by})
	case "approve", "reject":
		m.by = "approver"
		maps.Copy(known, keys{"by": &m.by, "reason": &m.reason})
	}
	n.read(known)
	var err error
	switch m.verb {
	case "event":
		event.Tag = m.object
		m.events, err = []reactor.Event{event}, eventtag.Check(event.Tag)
	case "webhook":
		m.events, err = hook.events(m.object)
	}
	if err != nil {
		n.failf("%s: %v", m.verb, err)
	}
}

type webhook struct {
	post         value.Value
	get, headers value.Map
}

// events returns what a master would make of the request, had it passed its hook's check.
func (w webhook) events(path string) ([]reactor.Event, error) {
	query, request := url.Values{}, &http.Request{Host: "localhost", RemoteAddr: "127.0.0.1:0", Header: http.Header{"Content-Type": {"application/json"}}}
	for name, v := range w.get.All() {
		for _, item := range callargs.List(v).All() {
			query.Add(fmt.Sprint(name), fmt.Sprint(item))
		}
	}
	for name, v := range w.headers.All() {
		request.Header.Set(fmt.Sprint(name), fmt.Sprint(v))
	}
	request.URL = &url.URL{RawQuery: query.Encode()}
	var body string
	if text, isText := w.post.(value.String); isText {
		body = text.Text()
	} else if w.post != nil {
		body = string(value.JSON(w.post))
	}
	return ingest.Webhook(request, nil, strings.TrimPrefix(strings.TrimPrefix(path, "/hook/"), "/"), body)
}

func (c *Case) readResults(results node) {
	results.entries(func(name string, n node) {
		s := stubbed{line: n.line(), name: name}
		for _, try := range n.items() {
			s.tries = append(s.tries, readStub(try))
		}
		if len(s.tries) == 0 {
			n.failf("%s: the list of results is empty", name)
		}
		c.results = append(c.results, s)
	})
}

// How a stubbed step may end, besides as a [sim.Status] says.
const unchanged = "unchanged"

func readStub(n node) (stub sim.Stub) {
	var status string
	var comment *value.String
	var changes *value.Map
	var extra value.Map
	var returned value.Value
	readStatus := func(n node) {
		status = n.word(string(sim.Succeeded), unchanged, string(sim.Failed), string(sim.Skipped))
	}
	if n.isMap() {
		n.read(keys{
			"status": readStatus, "changes": &changes, "comment": &comment, "return": &returned, "extra": &extra, "targets": &stub.Targets,
			"minions": func(n node) {
				n.entries(func(id string, n node) { stub.Answers = append(stub.Answers, readAnswer(id, n)) })
			},
			"takes": func(n node) {
				if stub.Takes = sim.Forever; fmt.Sprint(n.value) != "forever" {
					n.into(&stub.Takes)
				}
			},
		})
	} else {
		readStatus(n)
	}
	if stub.Skipped = status == string(sim.Skipped); status == "" && comment == nil && changes == nil && returned == nil && extra.Len() == 0 {
		return stub
	}
	if len(stub.Answers) > 0 {
		n.failf("%s: give either the step's own result, or those of its minions", n.key())
	}
	result := sim.Success(status == unchanged)
	if status == string(sim.Failed) {
		result = orchestrate.Failf("Simulated failure")
	}
	if comment != nil {
		result.Comment = *comment
	}
	if changes != nil {
		result.Changes = *changes
	}
	if result.Extra = extra; returned != nil {
		result.Value = returned
	}
	stub.Result = &result
	return stub
}

func readAnswer(minion string, n node) orchestrate.Answer {
	answer := orchestrate.Answer{Minion: minion, Status: orchestrate.MinionOK}
	readStatus := func(n node) {
		answer.Status = orchestrate.MinionStatus(n.word("ok", "failed", "lost", "unknown", "not attempted"))
	}
	if n.isMap() {
		n.read(keys{"status": readStatus, "return": &answer.Return})
	} else {
		readStatus(n)
	}
	return answer
}
