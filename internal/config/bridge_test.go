package config_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/config"
)

func TestBridgeSettings(t *testing.T) {
	const login = "  username: natron\n  password_file: salt.pw\n"
	for block, want := range map[string]string{
		"  url: https://salt.example.com\n" + login:                         "",
		"  url: http://127.0.0.1:8000\n" + login:                            "",
		"  url: http://salt.example.com\n  disable_ssl: True\n" + login:     "",
		"  url: http://salt.example.com\n" + login:                          "master:1: salt_bridge: url would send the password",
		"  url: https://natron:hunter2@salt.example.com\n" + login:          "master:1: salt_bridge: url may hold neither a login",
		"  url: salt.example.com\n" + login:                                 "url must start with https://",
		"  url: https://salt.example.com\n":                                 "username and password_file are both needed",
		"  url: https://salt.example.com\n  read_only: [state.*]\n" + login: `read_only: got "state.*"`,
		"  shadow: True\n": "master:1: salt_bridge: url is missing",
		"  url: https://salt.example.com\n  shadwo: True\n" + login:          `master:3: unknown setting "salt_bridge.shadwo"; closest is "shadow"`,
		"  url: https://salt.example.com\n  password: hunter2\n" + login:     `master:3: unknown setting "salt_bridge.password"`,
		"  url: https://salt.example.com\n  timeout: 5\n" + login:            `master:3: unknown setting "salt_bridge.timeout"`,
		"  url: https://salt.example.com\n  hand_over: [key.list]\n" + login: `hand_over: got "key.list"`,
	} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "master"), []byte("salt_bridge:\n"+block), 0o600))
		master, err := config.LoadMaster(dir)
		if want == "" {
			require.NoError(t, err, block)
			assert.Equal(t, filepath.Join(dir, "salt.pw"), master.SaltBridge.PasswordFile)
			continue
		}
		require.ErrorContains(t, err, want, block)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
