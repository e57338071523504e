package event_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/modules/event"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// listen returns a caller with a bus, and the events that it has sent.
func listen(kind orchestrate.Kind) (calltest.Caller, *[]string) {
	caller, sent := calltest.New(kind, event.Functions()), new([]string)
	caller.Emit = func(_ context.Context, tag string, data value.Map) error {
		*sent = append(*sent, tag+" "+data.String())
		return nil
	}
	return caller, sent
}

func TestModulesAndRunner(t *testing.T) {
	t.Setenv("STAGE", "blue")
	caller, sent := listen(orchestrate.Module)
	caller.Grains, caller.Pillar = valuetest.Map(t, "{os: x, site: west}"), valuetest.Map(t, "p: 1")
	assert.Equal(t, value.Bool(true), caller.Do(t, "event.send", "tag: a, data: {n: 1}, n: 0, m: 2").Value)
	caller.Do(t, "event.send", "tag: b, with_grains: [site], with_pillar: True, with_env: [STAGE]")
	caller.Do(t, "event.fire_master", "data: {k: v}, tag: c")
	caller.Kind = orchestrate.Runner
	caller.Do(t, "event.send", "tag: d")
	assert.Equal(t, []string{`a {"n":1,"m":2}`, `b {"environ":{"STAGE":"blue"},"grains":{"site":"west"},"pillar":{"p":1}}`, `c {"k":"v"}`, `d {}`}, *sent)
	caller.Refuses(t, "event.send", map[string]string{"tag: ''": "empty", "tag: a/‹b›": "secret", "tag: a, data: [1]": "want a map"})
}

func TestStates(t *testing.T) {
	states, sent := listen(orchestrate.State)
	assert.JSONEq(t, `{"tag":"a","data":null}`, states.Do(t, "event.send", "name: a").Changes.String())
	assert.Zero(t, states.Do(t, "event.wait", "name: b, data: {k: v}"))
	assert.Zero(t, states.Do(t, "event.mod_watch", "name: c, data: {k: v}, sfun: wait, show_changed: False").Changes)
	states.Test = true
	assert.Equal(t, orchestrate.WouldChange, states.Do(t, "event.send", "name: d").Verdict)
	assert.Equal(t, []string{`a {}`, `c {"k":"v"}`}, *sent)
}

func TestAnEventThatIsNotSentFails(t *testing.T) {
	states := calltest.New(orchestrate.State, event.Functions())
	assert.Equal(t, orchestrate.Failed, states.Do(t, "event.send", "name: a").Verdict)
	full := errors.New("the log is full")
	states.Emit = func(context.Context, string, value.Map) error { return full }
	_, err := states.Try(t, "event.send", "name: a")
	require.ErrorIs(t, err, full)
}
