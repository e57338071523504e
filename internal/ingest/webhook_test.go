package ingest_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/ingest"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

const form, multipart = "application/x-www-form-urlencoded", "multipart/form-data; boundary=B"

func part(disposition, content string) string {
	return "--B\r\nContent-Disposition: form-data; " + disposition + "\r\n\r\n" + content + "\r\n"
}

func hook(contentType, body string) (reactor.Event, error) {
	r := httptest.NewRequest(http.MethodPost, "/hook/a/b?x=1&x=2&y=%C3%A9", nil)
	r.Header.Set("Content-Type", contentType)
	r.Header.Set("Authorization", "Bearer hunter2")
	r.Header.Set("Cookie", "hunter2")
	r.Header.Set("X-Gitlab-Token", "hunter2")
	events, err := ingest.Webhook(r, nil, "a/b", body)
	if err != nil {
		return reactor.Event{}, err
	}
	return events[0], nil
}

func TestAWebhookHasSaltsShapeWithoutItsCredentials(t *testing.T) {
	event, err := hook("application/json", `{"a":1}`)
	require.NoError(t, err)
	assert.Equal(t, "salt/netapi/hook/a/b", event.Tag)
	assert.JSONEq(t, `{"post": {"a": 1}, "get": {"x": ["1", "2"], "y": "é"}, "body": "{\"a\":1}",
		"headers": {"Content-Type": "application/json", "X-Gitlab-Token": "********", "Host": "example.com", "Remote-Addr": "192.0.2.1"}}`, event.Data.String())
}

func TestBodies(t *testing.T) {
	for _, c := range []struct{ contentType, body, post string }{
		{"application/json", "42", "42"},
		{"application/json", "null", "null"},
		{"application/json", " \r\n", "{}"},
		{"Application/JSON; charset=UTF-8", "\ufeff[1]\r\n", "[1]"},
		{"application/vnd.api+json; broken", `"x"`, `"x"`},
		{form, "a=1&b=x+y;z\r\n", `{"a":"1","b":"x y;z"}`},
		{form, `{"sent by": "curl -d"}`, `{"sent by":"curl -d"}`},
		{"", `{"a": 1}`, `{"a":1}`},
		{"text/plain", "[warn] disk", "{}"},
		{form, "disk 95% full", "{}"},
		{form, "[warn] //nas/share is full", "{}"},
		{form, "//nas/share is full", "{}"},
		{"text/plain", "\xff\xfeh\x00i\x00", "{}"},
		{"application/octet-stream", "{\x00\x00\x00\x01", "{}"},
		{multipart, part("name=a", "1") + part("name=b", "x\r\ny") + part("name=a", "2") + "--B--", `{"a":["1","2"],"b":"x\r\ny"}`},
		{multipart, part("name=f; filename=a.txt\r\nContent-Type: text/plain", "hi") + "--B--\r\n", `{"f":{"filename":"a.txt","content_type":"text/plain","content":"hi"}}`},
		{"application/x-yaml", "a: [1, b]\r\n", `{"a":[1,"b"]}`},
	} {
		event, err := hook(c.contentType, c.body)
		require.NoError(t, err, c)
		assert.JSONEq(t, c.post, string(value.JSON(event.Data.Get("post"))), c)
		assert.Equal(t, value.Str(c.body), event.Data.Get("body"))
	}
}

func TestBadBodiesSayWhy(t *testing.T) {
	for _, c := range []struct{ contentType, body, want string }{
		{"application/json", `{"a":`, "line 1, column 6"},
		{"application/json", strings.Repeat("[", 150) + strings.Repeat("]", 150), "more than 100 deep"},
		{form, `{"a": nope}`, "the JSON is refused"},
		{form, `[{"a": 1},]`, "the JSON is refused"},
		{form, `// the release{"a": 1}`, "line 1, column 1: found a comment, which JSON does not allow"},
		{"application/json", "{\n  \"a\": 1 /* one */\n}", "line 2, column 10: found a comment"},
		{"application/json", "[" + strings.Repeat("0,", ingest.MaxValues) + "0]", "more than 500000 values"},
		{"application/json", "\xff\xfe{\x00}\x00", "send it as UTF-8"},
		{form, "{\"who\": \"Zo\xeb\"}", "send it as UTF-8"},
		{"application/yaml", "a: [", "the YAML is refused"},
		{multipart, part("name=a", "1"), "ends before its last boundary"},
		{multipart, "a=1", "ends before its last boundary"},
		{multipart, strings.Repeat(part("name=a", "1"), ingest.MaxFields+1) + "--B--", "more than 10000 fields"},
		{form, strings.Repeat("a=1&", ingest.MaxFields) + "a=1", "the form is refused"},
		{form, "a=%zz", "the form is refused"},
	} {
		_, err := hook(c.contentType, c.body)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestJSONInUTF16IsRefusedWhateverItsLabel(t *testing.T) {
	for _, body := range []string{
		"\xff\xfe{\x00}\x00\r\x00\n\x00", // as PowerShell saves it
		"\xfe\xff\x00 \x00[\x001\x00]",
		"{\x00}\x00",
		"\x00[\x00]",
		"\xff\xfe{}", // what `curl -d @FILE` leaves of the first
	} {
		for _, contentType := range []string{"", "text/plain", form, "application/json", "application/yaml"} {
			_, err := hook(contentType, body)
			require.ErrorContains(t, err, "it is in UTF-16; send it as UTF-8", "%q as %s", body, contentType)
		}
		_, err := ingest.Envelope(body, "test")
		assert.ErrorContains(t, err, "it is in UTF-16", "%q", body)
	}
}

func TestBadEnvelopesSayWhy(t *testing.T) {
	for body, want := range map[string]string{
		`[]`: "an event is a JSON object", `{"tag": 1}`: "a string for its tag", `{"tag": ""}`: "the tag is empty",
		`{"tag": "a\nb"}`: "not printable", `{"tag": "a", "data": [1]}`: "data is a list",
	} {
		_, err := ingest.Envelope(body, "test")
		assert.ErrorContains(t, err, want, body)
	}
}
