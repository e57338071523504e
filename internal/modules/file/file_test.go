package file_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func requireOK(tb testing.TB, r orchestrate.Result) {
	tb.Helper()
	require.Equal(tb, orchestrate.OK, r.Verdict, r.Comment.String())
}

func assertFails(t *testing.T, r orchestrate.Result, reason string) {
	t.Helper()
	assert.Equal(t, orchestrate.Failed, r.Verdict)
	assert.Contains(t, r.Comment.Text(), reason)
}

func TestWebSources(t *testing.T) {
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte("v2\n")))
	wrong := strings.Repeat("0", len(sum))
	var downloads atomic.Int32
	mux := http.NewServeMux()
	mux.HandleFunc("/app.tgz", func(w http.ResponseWriter, _ *http.Request) {
		downloads.Add(1)
		_, _ = io.WriteString(w, "v2\n")
	})
	mux.HandleFunc("/SUMS", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "%s  other.tgz\r\n%s *dist/app.tgz\r\n", wrong, sum)
	})
	mux.HandleFunc("/cut", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "v1\n")
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	l := newLab(t)
	manage := func(args string) orchestrate.Result {
		return l.state("managed", "name: @/out/app, "+strings.ReplaceAll(args, "URL", server.URL))
	}
	l.put("out/app", "v1\n")

	assertFails(t, manage(`source: "URL/app.tgz"`), "needs a source_hash")
	assertFails(t, manage(`source: "URL/app.tgz", source_hash: "`+wrong+`"`), "should have "+wrong)
	assertFails(t, manage(`source: "URL/app.tgz", source_hash: md5=`+sum), "right length")
	assertFails(t, manage(`source: "URL/app.tgz", source_hash: "URL/SUMS", source_hash_name: other.tgz`), "should have "+wrong)
	assertFails(t, manage(`source: "URL/cut", skip_verify: true`), "unexpected EOF")
	assertFails(t, manage(`source: "URL/«app.tgz?admin=1»", skip_verify: true`), "trusted")
	refused := manage(`source: "` + strings.Replace(server.URL, "://", "://me:hunter2@", 1) + `/‹hunter3›", skip_verify: true`)
	assertFails(t, refused, "404")
	assert.NotContains(t, refused.Comment.Text(), "hunter")
	assert.Equal(t, []string{"out drwxr-xr-x", `out/app -rw-r--r-- "v1\n"`}, l.show("out"))

	requireOK(t, manage(`source: ["URL/absent", {"URL/app.tgz": "URL/SUMS"}]`))
	assert.Equal(t, "v2\n", l.get("out/app"))
	assert.Equal(t, "ok {}", spell(manage(`source: "URL/app.tgz", skip_verify: true`)))

	downloads.Store(0)
	assert.Equal(t, "ok {}", spell(manage(`source: "URL/app.tgz", source_hash: sha256=`+sum)))
	assert.Zero(t, downloads.Load(), "a file that has the hash is not fetched")
}

func TestCertificatesAreChecked(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "x") }))
	defer server.Close()
	l := newLab(t)
	args := `name: @/a, skip_verify: true, source: "` + server.URL + `"`
	assertFails(t, l.state("managed", args), "certificate")
	requireOK(t, l.state("managed", args+", verify_ssl: false"))
	assert.Equal(t, "x", l.get("a"))
}

func TestContentIsPrivateWhileItIsWritten(t *testing.T) {
	l := newLab(t)
	l.put("out/key", "old")
	require.NoError(t, os.Chmod(l.root+"/out/key", 0o600))
	seen := make(chan []string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { seen <- l.show("out") }))
	defer server.Close()

	requireOK(t, l.state("managed", fmt.Sprintf(`name: @/out/key, source: "%s", source_hash: %x`, server.URL, sha256.Sum256(nil))))
	files := (<-seen)[1:]
	require.Len(t, files, 2)
	for _, file := range files {
		assert.Contains(t, file, "-rw-------")
	}
}

func TestLargeSourcesAreStreamed(t *testing.T) {
	const size = 64 << 20
	l := newLab(t)
	l.put("base/big", "")
	l.put("big", "small")
	require.NoError(t, os.Truncate(l.root+"/base/big", size))

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	requireOK(t, l.state("managed", `name: @/big, source: "salt://big"`))
	assert.Equal(t, "ok {}", spell(l.state("managed", `name: @/big, source: @/base/big`)))
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(size/6))
	assertFails(t, l.state("append", "name: @/big, text: x"), "larger than 32 MiB")
}

func TestConcurrentEditsAreAllKept(t *testing.T) {
	const runs = 20
	l := newLab(t)
	l.put("lines", "")
	var wg sync.WaitGroup
	for i := range runs {
		wg.Go(func() {
			l.state("append", fmt.Sprintf("name: @/lines, text: a%d", i))
			l.state("replace", fmt.Sprintf("name: @/lines, pattern: ^r%d$, repl: r%[1]d, append_if_not_found: true, backup: false", i))
			l.state("serialize", fmt.Sprintf("name: @/data, dataset: {k%d: 1}, merge_if_exists: true", i))
		})
	}
	wg.Wait()
	assert.Equal(t, 2*runs, strings.Count(l.get("lines"), "\n"))
	assert.Equal(t, runs, strings.Count(l.get("data"), "\n"))
}

func TestOwnersAreSetAndKept(t *testing.T) {
	l := newLab(t)
	assertFails(t, l.state("managed", "name: @/a, contents: x, user: no-such-user"), "no-such-user")
	l.put("a", "")
	l.Test = true
	assert.Equal(t, `would {"user":"no-such-user"}`, spell(l.state("managed", "name: @/a, user: no-such-user")))
	l.Test = false

	if os.Geteuid() != 0 {
		assertFails(t, l.state("managed", "name: @/a, contents: x, user: 4242"), "not permitted")
		assert.Empty(t, l.get("a"))
		return
	}
	assert.JSONEq(t, `{"diff":"New file","user":4242,"group":4343,"mode":"2750"}`,
		l.state("managed", "name: @/d/a, contents: x, user: 4242, group: 4343, mode: 2750, makedirs: true").Changes.String())
	requireOK(t, l.state("managed", "name: @/d/a, contents: z"))
	requireOK(t, l.state("replace", "name: @/d/a, pattern: z, repl: w"))
	requireOK(t, l.state("symlink", "name: @/link, target: a, user: 4242, group: 4343"))
	for path, mode := range map[string]string{"d": "0750", "d/a": "2750", "d/a.bak": "2750", "link": ""} {
		stats := l.call(orchestrate.Module, "file.stats", l.parse("follow_symlinks: false, path: @/"+path)).Value.(value.Map)
		assert.Equal(t, value.Int(4242), stats.Get("uid"), path)
		assert.Equal(t, value.Int(4343), stats.Get("gid"), path)
		assert.Contains(t, fmt.Sprint(stats.Get("mode")), mode, path)
	}
}

func TestBackupKeepsTheOldFile(t *testing.T) {
	l := newLab(t)
	l.put("a", "old")
	requireOK(t, l.state("managed", "name: @/a, contents: new, backup: minion"))
	copies, err := filepath.Glob(l.root + "/backup" + l.root + "/a_*")
	require.NoError(t, err)
	require.Len(t, copies, 1)
	assert.Equal(t, "old", l.get(strings.TrimPrefix(copies[0], l.root)))
}

func TestModulesChangeNothingInTestMode(t *testing.T) {
	l := newLab(t)
	l.put("base/a", "x")
	before := l.show(".")
	l.Test = true
	for fun, args := range map[string]string{"file.remove": "path: @/base/a", "file.write": "path: @/b", "cp.get_file": `path: "salt://a", dest: @/b`} {
		assert.Equal(t, orchestrate.WouldChange, l.call(orchestrate.Module, fun, l.parse(args)).Verdict, fun)
	}
	assert.Equal(t, before, l.show("."))
}

func TestMarksSurviveWorkOnPaths(t *testing.T) {
	l := newLab(t)
	join := func(parts string) (orchestrate.Result, error) {
		return l.Invoke(t.Context(), orchestrate.Module, "file.join", l.parse("parts: "+parts).Get("parts").(value.List), value.Map{})
	}
	joined, err := join("[dropped, @/a/, b, «..»]")
	require.NoError(t, err)
	assert.Equal(t, l.root+"/a/b/..", fmt.Sprint(joined.Value))
	assertFails(t, l.call(orchestrate.State, "file.touch", value.NewMap(value.F("name", joined.Value))), "trusted")
	_, err = join("[@/a, «/b»]")
	require.ErrorContains(t, err, "trusted")

	touched := l.state("touch", "name: @/‹hunter2›")
	requireOK(t, touched)
	assert.NotContains(t, touched.Comment.String()+touched.Changes.String(), "hunter2")
}

func BenchmarkTouch(b *testing.B) {
	l := newLab(b)
	for i := 0; b.Loop(); i++ {
		requireOK(b, l.call(orchestrate.State, "file.touch", value.NewMap(value.F("name", value.Str(l.root+"/"+strconv.Itoa(i))))))
	}
}
