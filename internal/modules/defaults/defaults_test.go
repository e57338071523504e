package defaults

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/orchestrate"
)

func TestFunctions(t *testing.T) {
	calltest.Script(t, calltest.NewCall(Functions()...), `
		defaults.merge({a: {x: 1, l: [1]}}, {a: {l: [2]}}) => {a: {x: 1, l: [2]}}
		defaults.merge({l: [1]}, {l: [2]}, merge_lists: true) => {l: [1, 2]}
		defaults.merge(null, null, in_place: false) => {}
		defaults.merge(null, {a: 1}) !! dest is null
		defaults.merge({a: 1}, null, convert_none: false) !! src is null
		defaults.update({m: {l: [2]}, n: null}, {l: [1]}) => {m: {l: [1, 2]}, n: {l: [1]}}
		defaults.update({m: 1}, {l: [1]}) !! dest["m"] is an integer
		defaults.deepcopy([1]) => [1]
	`)
}

func TestGet(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{
		"web/defaults.yaml": {Data: []byte("\ufefftls:\r\n  port: 443\r\n")},
		"db/defaults.json":  {Data: []byte(`{"port": 5432}`)},
		"bad/defaults.yaml": {Data: []byte("a: 1\nb: [\n")},
	}))
	call := calltest.New(orchestrate.Module, Functions()).Call
	call.Host.Files = tree.New([]tree.Env{{Name: "base", Dirs: []string{dir}}})
	calltest.Script(t, call, `
		defaults.get(web:tls:port) => 443
		defaults.get(db) => {port: 5432}
		defaults.get(web:nope) => ''
		defaults.get(nope:a, 1) => 1
		defaults.get(bad:a) !! bad/defaults.yaml
		defaults.get(«../web»:a) !! outside text
	`)
}
