package web

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func get(path, etag string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	r.Header.Set("If-None-Match", etag)
	Handler(Site{Eauth: []string{"file"}}, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })).ServeHTTP(w, r)
	return w
}

func TestEveryViewGetsThePageUnderThePolicy(t *testing.T) {
	for _, path := range []string{"/ui/", "/ui/runs/1/context", "/ui/rules/salt%2Fminion%2F*%2Fstart", "/ui/minions/web1.js"} {
		w := get(path, "")
		assert.Contains(t, w.Body.String(), `<div id="app">`, path)
		assert.Equal(t, "text/html; charset=utf-8", w.Header().Get("Content-Type"), path)
		assert.Contains(t, w.Header().Get("Content-Security-Policy"), "default-src 'none'; script-src 'self';", path)
	}
	assert.JSONEq(t, `{"eauth": ["file"]}`, get("/ui/site.json", "").Body.String())
	for path, status := range map[string]int{
		"/ui": http.StatusFound, "/ui/assets/none.js": http.StatusNotFound, "/ui/assets/../web.go": http.StatusNotFound, "/uix": http.StatusTeapot,
	} {
		assert.Equal(t, status, get(path, "").Code, path)
	}
}

func TestAnUnchangedFileIsNotSentAgain(t *testing.T) {
	etag := get("/ui/assets/main.js", "").Header().Get("ETag")
	assert.Equal(t, http.StatusNotModified, get("/ui/assets/main.js", etag).Code)
	assert.Equal(t, http.StatusOK, get("/ui/assets/theme.js", etag).Code)
}

func TestNoFileNamesAnotherHost(t *testing.T) {
	require.NoError(t, fs.WalkDir(assets, "assets", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			text := strings.ReplaceAll(get(Root+name, "").Body.String(), "http://www.w3.org/2000/svg", "")
			assert.NotContains(t, text, "://", name)
		}
		return err
	}))
}
