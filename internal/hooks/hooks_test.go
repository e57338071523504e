package hooks_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/expression"
	"github.com/natron/natron/internal/hooks"
	"github.com/natron/natron/internal/valuetest"
)

const sent = 1614265330

func load(t *testing.T, entry string) (*hooks.Set, error) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "master"), []byte("id: m\nwebhooks:\n  ci/push: "+entry+"\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "two"), []byte("\ufeffold\r\n\r\nolder\rs3cret \r\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "blank"), []byte(" \n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "utf16"), []byte("\xff\xfea\x00\r\x00\n\x00"), 0o600))
	settings, err := config.LoadMaster(dir)
	require.NoError(t, err)
	assert.NotContains(t, settings.Opts.String(), "s3cret")
	return hooks.Load(settings)
}

func mac(digest func() hash.Hash, text string) []byte {
	m := hmac.New(digest, []byte("s3cret"))
	m.Write([]byte(text))
	return m.Sum(nil)
}

func hexMAC(text string) string { return hex.EncodeToString(mac(sha256.New, text)) }

func headerOf(lines []string) http.Header {
	header := http.Header{}
	for _, line := range lines {
		name, text, _ := strings.Cut(line, ": ")
		header.Add(name, text)
	}
	return header
}

func check(hook *hooks.Hook, header http.Header, body string, now int64) error {
	if err := hook.Admit(header, time.Unix(now, 0)); err != nil {
		return err
	}
	return hook.Verify(header, body)
}

func TestEverySender(t *testing.T) {
	t.Setenv("HOOK_SECRET", "s3cret")
	const body = `{"id": "evt_1", "event_id": "Ev2"}`
	for _, c := range []struct {
		entry, body, delivery string
		// The first header is the proof.
		headers       []string
		signed, timed bool
	}{
		// The first two are the vendors' published vectors.
		{`{verify: github, secret: "It's a Secret to Everybody"}`, "Hello, World!", "d1", []string{
			"X-Hub-Signature-256: sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17", "X-GitHub-Delivery: d1",
		}, true, false},
		{"{verify: standard, secret: whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw}", `{"test": 2432232314}`, "msg_p5jXN8AQM9LWM0D4loKWxJek", []string{
			"webhook-signature: v1,AAAA v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=", "webhook-id: msg_p5jXN8AQM9LWM0D4loKWxJek", "webhook-timestamp: 1614265330",
		}, true, true},
		{"{verify: stripe, secret_file: two}", body, "evt_1", []string{"Stripe-Signature: t=1614265330,v0=00,v1=00,v1=" + hexMAC("1614265330."+body)}, true, true},
		{"{verify: slack, secret_env: HOOK_SECRET}", body, "Ev2", []string{
			"X-Slack-Signature: v0=" + hexMAC("v0:1614265330:"+body), "X-Slack-Request-Timestamp: 1614265330",
		}, true, true},
		{"{verify: pagerduty, secret: [s3cret, new]}", body, "w1", []string{"X-PagerDuty-Signature: v1=00, v1=" + hexMAC(body), "X-Webhook-Id: w1"}, true, false},
		{"{verify: grafana, secret: s3cret}", body, "", []string{"X-Grafana-Alerting-Signature: " + hexMAC(body)}, true, false},
		{"{verify: grafana, secret: s3cret, header: X-Sig, timestamp_header: X-At}", body, "", []string{"X-Sig: " + hexMAC("1614265330:"+body), "X-At: 1614265330"}, true, true},
		{"{verify: hmac, secret: s3cret, header: X-Sig, algorithm: sha512, encoding: base64, prefix: 'sig ', delivery_id: data.post.id}", body, `"evt_1"`, []string{
			"X-Sig: sig " + base64.StdEncoding.EncodeToString(mac(sha512.New, body)),
		}, true, false},
		{"{verify: hmac, secret: s3cret, header: X-Sig, prefix: 'v1,'}", body, "", []string{"X-Sig: v1," + hexMAC(body)}, true, false},
		{"{verify: gitlab, secret: s3cret}", body, "k1", []string{"X-Gitlab-Token: s3cret", "Idempotency-Key: k1", "X-Gitlab-Event-UUID: u"}, false, false},
		{"{verify: token, secret: s3cret}", body, "", []string{"Authorization: bearer s3cret"}, false, false},
		{"{verify: token, secret: s3cret, header: X-Key}", body, "", []string{"X-Key: s3cret"}, false, false},
		{"{verify: basic, username: am, secret: s3cret}", body, "", []string{"Authorization: Basic YW06czNjcmV0"}, false, false},
	} {
		set, err := load(t, c.entry)
		require.NoError(t, err)
		hook, header := set.Find("ci/push/below"), headerOf(c.headers)
		require.NoError(t, check(hook, header, c.body, sent+300), c.entry)
		id, err := hook.DeliveryID(header, "tag", valuetest.Map(t, "{post: "+body+"}"))
		require.NoError(t, err)
		assert.Equal(t, c.delivery, id, c.entry)

		assert.Equal(t, c.signed, check(hook, header, c.body+" ", sent) != nil, "another body, %s", c.entry)
		assert.Equal(t, c.timed, check(hook, header, c.body, sent+301) != nil, "a stale one, %s", c.entry)
		assert.Equal(t, c.timed, check(hook, header, c.body, sent-301) != nil, "one from the future, %s", c.entry)
		require.ErrorContains(t, check(hook, headerOf(c.headers[1:]), c.body, sent), "needs the header", c.entry)
		proof := c.headers[0]
		for _, wrong := range []string{proof[:len(proof)-4], proof[:len(proof)-4] + "0000", proof + "00"} {
			require.Error(t, check(hook, headerOf(append([]string{wrong}, c.headers[1:]...)), c.body, sent), wrong)
		}
		hook.Redact(header)
		assert.Equal(t, c.signed, len(header) == len(c.headers), "only a header that is the secret is dropped, %s", c.entry)
		assert.Nil(t, set.Find("ci/pushy"))
	}
}

func TestAProofThatCannotBeReadIsToldItsForm(t *testing.T) {
	for verify, want := range map[string]string{
		"github":   "X-Hub-Signature-256 must have the form sha256=SIGNATURE",
		"stripe":   "Stripe-Signature must have the form t=TIME,v1=SIGNATURE",
		"standard": "Webhook-Signature must have the form v1,SIGNATURE",
		"token":    "Authorization must have the form Bearer CREDENTIALS",
	} {
		set, err := load(t, "{verify: "+verify+", secret: abcd}")
		require.NoError(t, err)
		name, _, _ := strings.Cut(want, " ")
		require.ErrorContains(t, check(set.Find("ci/push"), headerOf([]string{name + ": 00ff"}), "", sent), want)
	}
}

func TestBadEntriesNameTheirLine(t *testing.T) {
	for entry, want := range map[string]string{
		"github":                                 "want a map",
		"{verify: gihtub, secret: s3cret}":       `closest is "github"`,
		"{secret: s3cret}":                       `verify is ""`,
		"{}":                                     `verify is ""`,
		"{verify: github}":                       "it needs secret, secret_file or secret_env",
		"{verify: github, secret: ''}":           "a secret is empty",
		"{verify: github, secret: 0123}":         "put it in quotes",
		"{verify: github, secret_file: blank}":   "blank is empty",
		"{verify: github, secret_file: utf16}":   "utf16 is not valid UTF-8",
		"{verify: github, secret_file: absent}":  "no such file",
		"{verify: github, secret_env: NOT_SET_}": "NOT_SET_ is empty, or not in the environment",
		"{verify: github, secert: a}":            `closest is "secret"`,
		"{verify: github, secret: a, header: X}": "header has no effect",
		"{verify: hmac, secret: a}":              "needs the header",
		"{verify: standard, secret: 'whsec_!'}":  "base64",
		"{verify: basic, secret: s3cret}":        "needs a username",
		"{delivery_id: dta.id}":                  `closest is "data"`,
	} {
		_, err := load(t, entry)
		require.ErrorContains(t, err, "master:3: webhook ci/push: ", entry)
		require.ErrorContains(t, err, want, entry)
	}
}

func TestOnlyAnEmptyDeliveryIDIsNone(t *testing.T) {
	expr, err := expression.Compile("data.id", "tag", "data")
	require.NoError(t, err)
	for data, want := range map[string]string{"{id: 0}": "0", "{id: ''}": "", "{}": ""} {
		id, err := (&hooks.Hook{Delivery: expr}).DeliveryID(nil, "tag", valuetest.Map(t, data))
		require.NoError(t, err)
		assert.Equal(t, want, id, data)
	}
}
