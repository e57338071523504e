package slack

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/modules/config"
	query "github.com/natron/natron/internal/modules/http"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type received struct{ path, authorization, body string }

// serve returns a caller whose pillar leads to a server that gives this answer.
func serve(t *testing.T, kind orchestrate.Kind, status int, answer string) (calltest.Caller, chan received) {
	t.Helper()
	requests := make(chan received, 8)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- received{r.URL.Path, r.Header.Get("Authorization"), string(body)}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(server.Close)
	c := calltest.New(kind, slices.Concat(Functions(), config.Functions(), query.Functions()))
	c.Pillar = valuetest.Map(t, "{slack: {api_url: '"+server.URL+"/api', hook: '"+server.URL+"/T/B/x'}}")
	return c, requests
}

func TestWithAnAPIKey(t *testing.T) {
	c, requests := serve(t, orchestrate.Module, 200, `{"ok": true}`)
	result := c.Do(t, "slack.post_message", "channel: ops, message: '<!here> «<!channel>» ‹pw›', from_name: bot, api_key: xoxb-1")
	assert.Equal(t, value.Bool(true), result.Value)
	got := <-requests
	assert.Equal(t, []string{"/api/chat.postMessage", "Bearer xoxb-1"}, []string{got.path, got.authorization})
	assert.JSONEq(t, `{"channel": "#ops", "text": "<!here> &lt;!channel&gt; ********", "username": "bot"}`, got.body)
}

func TestTheStateByWebhook(t *testing.T) {
	c, requests := serve(t, orchestrate.State, 200, "ok")
	const args = "name: note, message: Done, attachment: '«a & b»', username: bot"
	c.Test = true
	assert.Equal(t, orchestrate.WouldChange, c.Do(t, "slack.post_message", args).Verdict)
	assert.Empty(t, requests)

	c.Test = false
	assert.Equal(t, "Sent message: note", c.Do(t, "slack.post_message", args).Comment.Text())
	got := <-requests
	assert.Equal(t, "/T/B/x", got.path)
	assert.JSONEq(t, `{"username": "bot", "attachments": [
		{"fallback": "Done", "pretext": "Done", "color": "good", "fields": [{"value": "a &amp; b", "short": false}]}]}`, got.body)
}

func TestARefusalFailsTheStep(t *testing.T) {
	for _, c := range []struct {
		status             int
		answer, args, want string
	}{
		{200, `{"ok": false, "error": "channel_not_found"}`, "api_key: xoxb-1, channel: ops", "channel_not_found"},
		{200, "<html>", "api_key: xoxb-1, channel: ops", "not Slack's"},
		{404, "no_service", "", "HTTP 404: Not Found no_service"},
	} {
		caller, _ := serve(t, orchestrate.State, c.status, c.answer)
		result := caller.Do(t, "slack.post_message", "message: hi, "+c.args)
		assert.Equal(t, orchestrate.Failed, result.Verdict)
		assert.Contains(t, result.Comment.Text(), c.want)
	}
}

func TestMistakes(t *testing.T) {
	c, _ := serve(t, orchestrate.State, 200, "ok")
	c.Test = true
	c.Refuses(t, "slack.post_message", map[string]string{
		"message: hi, api_key: a, webhook: b": "not both",
		"message: hi, api_key: a":             "channel must say",
		"message: hi, webhook: '«T/B/y»'":     "would choose who gets",
		"message: '<!«channel»>'":             "whom Slack mentions",
		"message: '<https://«x»/|log>'":       "the host of a link",
		"message: hi, icon: '«https://x/y»'":  "the host of a link",
	})
	c.Pillar = value.Map{}
	c.Refuses(t, "slack.post_message", map[string]string{"message: hi": "give api_key or webhook"})
}

func TestOutsideTextIsOnlyShown(t *testing.T) {
	for text, want := range map[string]string{
		"«@channel» @«here»":                 "@·channel @·here",
		"«<https://x.example|click>»":        "&lt;https:·//x.·example|click&gt;",
		"«v1.2 at 10:30»":                    "v1.2 at 10:30",
		"<https://ci.example/«a/b|c>»|«d>»>": "<https://ci.example/a/b%7Cc%3E|d&gt;>",
	} {
		got, err := defuse("text", calltest.Marked(value.Str(text)))
		require.NoError(t, err)
		assert.Equal(t, value.Str(strings.ReplaceAll(want, "·", gap)), got)
	}
	for _, blocks := range []string{"[{«type»: section}]", "[{type: «broadcast»}]"} {
		_, err := defuse("", calltest.Marked(valuetest.Map(t, "{blocks: "+blocks+"}")))
		assert.ErrorContains(t, err, "would choose the parts")
	}
}
