package file_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/cmd"
	"github.com/natron/natron/internal/modules/cp"
	"github.com/natron/natron/internal/modules/file"
	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

func TestMain(m *testing.M) {
	syscall.Umask(0o022)
	os.Exit(m.Run())
}

// lab is a folder to work in, which holds the tree's environments base and dev.
type lab struct {
	tb   testing.TB
	root string
	orchestrate.Call
}

func newLab(tb testing.TB) *lab {
	tb.Helper()
	root, err := filepath.EvalSymlinks(tb.TempDir())
	require.NoError(tb, err)
	files := tree.New([]tree.Env{{Name: "base", Dirs: []string{root + "/base"}}, {Name: "dev", Dirs: []string{root + "/dev"}}})
	functions := append(file.Functions(file.Deps{Tree: files, BackupDir: root + "/backup"}), cp.Functions(files, root+"/cache")...)
	l := &lab{tb: tb, root: root}
	l.Env, l.SLS = "base", "web"
	l.Host = &orchestrate.Host{
		Functions: orchestrate.NewRegistry(append(functions, cmd.Functions(proc.New(tb.TempDir()), files)...)...),
		Renderer:  renderers.New(renderers.Options{}),
		Files:     files,
		Now:       time.Now,
	}
	return l
}

func (l *lab) put(name, text string) {
	l.tb.Helper()
	path := filepath.Join(l.root, name)
	require.NoError(l.tb, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(l.tb, os.WriteFile(path, []byte(text), 0o644))
}

func (l *lab) get(name string) string {
	l.tb.Helper()
	data, err := os.ReadFile(filepath.Join(l.root, name))
	require.NoError(l.tb, err)
	return string(data)
}

// parse reads the inside of a YAML flow map. In it @/ is the lab's folder,
// «this» is outside text and ‹this› is secret.
func (l *lab) parse(text string) value.Map {
	l.tb.Helper()
	v, err := saltyaml.Load(value.Str("{" + strings.ReplaceAll(text, "@/", l.root+"/") + "}"))
	require.NoError(l.tb, err)
	return value.MapStrings(v, func(s value.String) value.String {
		var b value.StringBuilder
		var m value.Mark
		for _, r := range s.Text() {
			text := ""
			switch r {
			case '«':
				m = value.Outside
			case '‹':
				m = value.Secret
			case '»', '›':
				m = 0
			default:
				text = string(r)
			}
			b.AddText(text, m)
		}
		return b.Build()
	}).(value.Map)
}

// call turns an error into a failed result, as a run does.
func (l *lab) call(kind orchestrate.Kind, fun string, kwargs value.Map) orchestrate.Result {
	result, err := l.Invoke(l.tb.Context(), kind, fun, value.List{}, kwargs)
	if err != nil {
		return orchestrate.Failf("%v", err)
	}
	return result
}

func (l *lab) state(fun, args string) orchestrate.Result {
	return l.call(orchestrate.State, "file."+fun, l.parse(args))
}
