package config

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func loadTracing(t *testing.T, block string) (*Master, error) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "master"), []byte("id: m\ntracing: {"+block+"}\n"), 0o600))
	return LoadMaster(dir)
}

func TestTracingSettings(t *testing.T) {
	for endpoint, want := range map[string]string{
		"": "", "http://c:4318": "http://c:4318/v1/traces", "https://c/?k=1": "https://c/v1/traces?k=1", "https://c/otlp/in": "https://c/otlp/in",
	} {
		m, err := loadTracing(t, "endpoint: '"+endpoint+"', headers: {x-team: \"hush\\n\", X-Org: 7}")
		require.NoError(t, err)
		assert.Equal(t, want, m.Tracing.URL())
		header, err := m.Tracing.Header()
		require.NoError(t, err)
		assert.Equal(t, http.Header{"X-Team": {"hush"}, "X-Org": {"7"}}, header)
		assert.False(t, m.Opts.Has("tracing"))
	}
}

func TestTracingFaults(t *testing.T) {
	for block, want := range map[string]string{
		"endpoint: 'hush@c:4317'":     "endpoint must start with http://",
		"sample_percent: 101":         "sample_percent is 101",
		"sample_percent: -1":          "want 0 or more",
		`headers: {a: "hush\nb: c"}`:  `"a" must be a header's name`,
		"headers: {'a b': hush}":      `"a b" must be a header's name`,
		"headers: {a: [hush, again]}": `"a" must be a header's name`,
	} {
		_, err := loadTracing(t, block)
		require.ErrorContains(t, err, want)
		assert.Contains(t, err.Error(), "master:2: ")
		assert.NotContains(t, err.Error(), "hush")
	}
}
