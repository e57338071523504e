package cp_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/modules/cp"
	"github.com/natron/natron/internal/modules/file"
	"github.com/natron/natron/internal/tree"
)

func TestCopiesAndCache(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir+"/srv", fstest.MapFS{"d/a": {Data: []byte("one")}, "d/e/b": {}, "d/empty": {Mode: os.ModeDir}, "dx": {}}))
	require.NoError(t, os.Chmod(dir+"/srv/d/a", 0o644))
	web := httptest.NewServer(http.FileServer(http.Dir(dir + "/srv")))
	defer web.Close()
	files := tree.New([]tree.Env{{Name: "base", Dirs: []string{dir + "/srv"}}})
	call := calltest.NewCall(append(cp.Functions(files, dir+"/cache"), file.Functions(file.Deps{Tree: files})...)...)
	fill := strings.NewReplacer("@/", dir+"/", "HOST", web.Listener.Addr().String(), "SUM", fmt.Sprintf("%x", sha256.Sum256([]byte("one")))).Replace

	calltest.Script(t, call, fill(`
		cp.list_master_dirs() => [d, d/e, d/empty]
		cp.list_master_dirs(prefix: d/e) => [d/e]
		cp.stat_file('salt://d/a') => '0644'
		cp.stat_file('salt://d/a', octal: false) => 33188
		cp.stat_file('salt://no') => null
		cp.get_dir('salt://d', '@/out') => ['@/out/d/a', '@/out/d/e/b', '@/out/d/empty']
		file.directory_exists('@/out/d/empty') => true
		cp.get_dir('salt://d/e/', '@/out/') => ['@/out/e/b']
		cp.get_dir('@/srv', '@/out') !! is not a salt:// address
		cp.get_url('salt://d/a', null) => one
		cp.get_url('salt://no', '@/z') => false
		cp.get_url('http://HOST/d/a', '@/new/z', makedirs: true) => '@/new/z'
		file.read('@/new/z') => one
		cp.get_url('http://HOST/dx', '@/z', source_hash: SUM) !! should have SUM
		cp.get_url('http://HOST/d/a') => '@/cache/extrn_files/base/HOST/d/a'
	`))

	web.Close()
	call.Test = true
	calltest.Script(t, call, fill(`
		cp.cache_file('http://HOST/d/a', source_hash: SUM) => '@/cache/extrn_files/base/HOST/d/a'
		cp.is_cached('salt://d/a') => ''
		cp.cache_file('salt://d/a') => '@/cache/files/base/d/a'
		cp.is_cached('salt://d/a') => '@/cache/files/base/d/a'
		file.read('@/cache/files/base/d/a') => one
		file.get_mode('@/cache/files') => '0700'
		cp.cache_file('salt://no') => false
		cp.cache_file('@/srv/dx') => '@/srv/dx'
		cp.is_cached('salt://../../../srv/dx') !! leads out of the cache
		cp.is_cached('salt://dx', ../../srv) !! leads out of the cache
		cp.cache_dir('salt://d') => ['@/cache/files/base/d/a', '@/cache/files/base/d/e/b']
		cp.cache_dir('salt://d', include_empty: true, include_pat: 'd/e*', exclude_pat: 'E@b$') => ['@/cache/files/base/d/empty']
		cp.cache_dir('salt://no') => []
	`))
}
