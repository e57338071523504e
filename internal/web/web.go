// Package web serves the console: plain files that a browser runs as they are.
// They hold no data, and get all of it from the API, as any other client would.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"
)

// Root is the path under which the console lives.
const Root = "/ui/"

// policy lets nothing run or load but the console's own files, and lets no script turn text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed assets
var assets embed.FS

// Site is what the console must know before anyone has logged in.
type Site struct {
	// Eauth names the back ends that take a password.
	Eauth []string `json:"eauth"`
}

// Handler serves the console under [Root], and leaves the rest to next.
func Handler(site Site, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch name, ours := strings.CutPrefix(r.URL.Path, Root); {
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			next.ServeHTTP(w, r)
		case r.URL.Path+"/" == Root:
			http.Redirect(w, r, Root, http.StatusFound)
		case ours:
			serve(w, r, site, name)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func serve(w http.ResponseWriter, r *http.Request, site Site, name string) {
	var data []byte
	var err error
	switch {
	case name == "site.json":
		data, err = json.Marshal(site)
	case strings.HasPrefix(name, "assets/"):
		data, err = assets.ReadFile(name)
	default: // the page itself tells the views apart
		name = "assets/index.html"
		data, err = assets.ReadFile(name)
	}
	if err != nil {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Type", mediaType(name))
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(data)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
}

// mediaType does not ask the host, whose list may be wrong for scripts.
func mediaType(name string) string {
	switch path.Ext(name) {
	case ".js":
		return "text/javascript; charset=utf-8"
	case ".css":
		return "text/css; charset=utf-8"
	case ".svg":
		return "image/svg+xml"
	case ".json":
		return "application/json"
	}
	return "text/html; charset=utf-8"
}
