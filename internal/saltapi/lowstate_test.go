package saltapi

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/api"
)

const form, jsonBody = "application/x-www-form-urlencoded", "application/json; charset=utf-8"

func read(media, body string) (call, error) {
	chunks, err := parseChunks(media, body)
	if err != nil {
		return call{}, err
	}
	return parseCall(chunks[0])
}

func TestChunksBecomeRequests(t *testing.T) {
	for _, c := range []struct{ media, body, want string }{
		{form, "client=local&tgt=a&fun=f.g&arg=1&arg=x%3D2&arg=&kwarg={y: [3]}&batch=50%\r\n",
			`{"kind": "module", "fun": "f.g", "args": [1], "kwargs": {"x": 2, "y": [3]}, "job": {"tgt": "a", "batch": "50%"}}`},
		{form, "client=local_batch&tgt=a&tgt=b&expr_form=list&fun=f.g&arg=[1, 2]",
			`{"kind": "module", "fun": "f.g", "args": [[1, 2]], "job": {"tgt": ["a", "b"], "tgt_type": "list", "batch": "10%"}}`},
		{jsonBody, "\ufeff" + `[{"client": "local", "tgt": "a", "fun": "f.g", "arg": ["1", {"__kwarg__": true, "x": "2"}, {"y": 3}], "batch": null, "ret": ""}]`,
			`{"kind": "module", "fun": "f.g", "args": ["1", {"y": 3}], "kwargs": {"x": "2"}, "job": {"tgt": "a"}}`},
		{jsonBody, `{"client": "local", "tgt": "a", "fun": "f.g", "tgt_type": "pcre", "expr_form": "glob"}`,
			`{"kind": "module", "fun": "f.g", "job": {"tgt": "a", "tgt_type": "pcre"}}`},
		{"text/yaml", "{client: runner, fun: f.g, args: ['1', '20300102030405060708'], mods: a, timeout: 5, token: t, eauth: e, username: u, password: p}",
			`{"kind": "runner", "fun": "f.g", "args": [1, "20300102030405060708"], "kwargs": {"mods": "a"}}`},
		{"text/plain", `{"client": "wheel", "fun": "f.g", "arg": "007", "kwarg": {"x": 1}, "match": "1"}`,
			`{"kind": "wheel", "fun": "f.g", "args": ["007"], "kwargs": {"x": 1, "match": "1"}}`},
	} {
		got, err := read(c.media, c.body)
		require.NoError(t, err, c.body)
		var want api.Request
		require.NoError(t, json.Unmarshal([]byte(c.want), &want))
		assert.Equal(t, []string{string(want.Kind), want.Fun}, []string{string(got.request.Kind), got.request.Fun}, c.body)
		assert.JSONEq(t, want.Args.String(), got.request.Args.String(), c.body)
		assert.JSONEq(t, want.Kwargs.String(), got.request.Kwargs.String(), c.body)
		assert.JSONEq(t, want.Job.String(), got.request.Job.String(), c.body)
	}
}

func TestBadChunks(t *testing.T) {
	for body, want := range map[string]string{
		``:                    "the body is empty",
		`[]`:                  "the body is empty",
		`{"client"`:           "the body cannot be read",
		`[{}, 1]`:             "item 2 of the body must be a map",
		`{"client": "ssh"}`:   "must be one of local, local_async",
		`{"client": "local"}`: "fun must name one function",
		`{"client": "local", "fun": ["a.b", "c.d"]}`:                  "fun must name one function",
		`{"client": "local", "fun": "f.g"}`:                           "tgt must name",
		`{"client": "local", "fun": "f.g", "tgt": "a", "test": true}`: `a job has no "test"`,
		`{"client": "local", "fun": "f.g", "tgt": "a", "kwargs": {}}`: `"kwarg"`,
		`{"client": "wheel", "fun": "f.g", "kwarg": 1}`:               "kwarg: ",
		`{"client": "runner", "fun": "f.g", "timeout": "soon"}`:       "timeout: ",
		`{"client": "runner", "fun": "f.g", "full_return": "all"}`:    "full_return: ",
	} {
		_, err := read(jsonBody, body)
		assert.ErrorContains(t, err, want, body)
	}
}

func TestNegotiate(t *testing.T) {
	for accept, want := range map[string]format{
		"": asJSON, "text/html, */*; q=.2": asJSON, "application/json, text/yaml": asJSON,
		"*/*, application/x-yaml": asYAML, "application/json;q=0.5, Application/YAML": asYAML,
	} {
		got, ok := negotiate([]string{accept})
		assert.True(t, ok, accept)
		assert.Equal(t, want, got, accept)
	}
	for _, accept := range []string{"text/csv", "application/json;q=0", "application/json;q=NaN", ";"} {
		_, ok := negotiate([]string{accept})
		assert.False(t, ok, accept)
	}
}

func TestATagAddsNoLineToTheStream(t *testing.T) {
	assert.Regexp(t, `^tag: a  data: b\ndata: [^\r\n]+\n\n$`, frame(api.Event{Tag: "a\r\ndata: b"}))
}
