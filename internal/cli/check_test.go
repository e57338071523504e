package cli

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCheckPrintsItsFindingsAndExitsByThem(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("good.sls", []byte("a: cmd.run\n"), 0o644))
	require.NoError(t, os.WriteFile("bad.sls", []byte("a:\n  cmd.rnu: []\n"), 0o644))

	code, out, _ := run(t, "natron", "check", "good.sls", "--out=json")
	assert.Zero(t, code)
	assert.JSONEq(t, "[]", out)

	code, out, _ = run(t, "natron", "check", ".", "--out=json")
	assert.Equal(t, exitFailure, code)
	assert.JSONEq(t, `[{"file": "bad.sls", "line": 2, "kind": "missing", "message": "natron has no state \"cmd.rnu\"; closest is \"cmd.run\""}]`, out)

	code, out, _ = run(t, "natron", "check", ".")
	assert.Equal(t, exitFailure, code)
	assert.Contains(t, out, "State functions:\n  cmd.rnu (1 use); closest is \"cmd.run\"\n    bad.sls:2\n")
}

func TestCheckFindsAnyDaemonsSettingsInTheCurrentDirectory(t *testing.T) {
	t.Setenv("NATRON_CONFIG_DIR", "")
	for _, role := range []string{"master", "minion", "relay"} {
		t.Chdir(t.TempDir())
		require.NoError(t, os.WriteFile(role, nil, 0o644))
		assert.Equal(t, ".", new(app).checkOptions(nil).Dir, role)
	}
}
