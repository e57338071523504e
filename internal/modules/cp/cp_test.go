package cp_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/cp"
	"github.com/natron/natron/internal/modules/file"
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

func TestModules(t *testing.T) {
	const motd = "hello {{ who }}\n"
	root := t.TempDir()
	require.NoError(t, os.CopyFS(root, fstest.MapFS{"top.sls": {}, "web/init.sls": {}, "web/tls.sls": {}, "web/motd": {Data: []byte(motd)}}))
	whole := tree.New([]tree.Env{{Name: "base", Dirs: []string{root}}})

	for name, files := range map[string]source.Tree{"a whole tree": whole, "only Open and List": struct{ source.Tree }{whole}} {
		t.Run(name, func(t *testing.T) {
			functions := orchestrate.NewRegistry(append(cp.Functions(files, t.TempDir()), file.Functions(file.Deps{Tree: files})...)...)
			call := orchestrate.Call{Host: &orchestrate.Host{Functions: functions, Renderer: renderers.New(renderers.Options{})}}
			out := t.TempDir()
			for _, c := range []struct {
				fun  string
				args []string
				want string
			}{
				{"cp.list_master", []string{"base", "web"}, `["web/init.sls","web/motd","web/tls.sls"]`},
				{"cp.list_states", nil, `["top","web","web.tls"]`},
				{"cp.get_file_str", []string{"salt://web/motd"}, `"hello {{ who }}\n"`},
				{"cp.get_file_str", []string{"salt://absent"}, `false`},
				{"cp.hash_file", []string{"salt://web/motd"}, fmt.Sprintf(`{"hsum":"%x","hash_type":"sha256"}`, sha256.Sum256([]byte(motd)))},
				{"cp.hash_file", []string{"salt://absent"}, `""`},
				{"cp.get_file", []string{"salt://absent", out}, `""`},
				{"cp.get_file", []string{"salt://web/motd", out}, `"` + out + `/motd"`},
				{"file.read", []string{out + "/motd"}, `"hello {{ who }}\n"`},
			} {
				result, err := call.Invoke(t.Context(), orchestrate.Module, c.fun, value.Strings(c.args...), value.Map{})
				require.NoError(t, err, c.fun)
				assert.Equal(t, c.want, string(value.JSON(result.Value)), c.fun)
			}

			_, err := call.Invoke(t.Context(), orchestrate.Module, "cp.get_template", value.Strings("salt://web/motd", out+"/new/motd", "pongo2"),
				value.NewMap(value.F("makedirs", value.Bool(true)), value.F("who", value.Str("you"))))
			require.NoError(t, err)
			data, err := os.ReadFile(out + "/new/motd")
			require.NoError(t, err)
			assert.Equal(t, "hello you\n", string(data))
		})
	}
}
