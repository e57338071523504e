package packaging

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/cli"
)

func units(t *testing.T) (names []string) {
	files, err := filepath.Glob("systemd/*.service")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		names = append(names, strings.TrimSuffix(filepath.Base(file), ".service"))
	}
	return names
}

func TestEachUnitStartsTheCommandOfItsName(t *testing.T) {
	for _, unit := range units(t) {
		text, err := os.ReadFile("systemd/" + unit + ".service")
		require.NoError(t, err)
		line := regexp.MustCompile(`(?m)^ExecStart=/usr/bin/natron (.*)$`).FindSubmatch(text)
		require.NotNil(t, line, unit)
		cmd, args, err := cli.Natron().Find(strings.Fields(string(line[1])))
		require.NoError(t, err, unit)
		assert.Equal(t, unit, "natron-"+cmd.Name())
		require.NoError(t, cmd.ParseFlags(args), unit)
		assert.NoError(t, cmd.ValidateArgs(cmd.Flags().Args()), unit)
	}
}

// runScript runs a package's script where systemctl is a stand-in that ends with the command reply.
func runScript(t *testing.T, reply, line string) (calls, output string) {
	dir := t.TempDir()
	log := filepath.Join(dir, "calls")
	require.NoError(t, os.WriteFile(log, nil, 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "systemctl"), []byte("#!/bin/sh\necho \"$*\" >>\"$LOG\"\n"+reply+"\n"), 0o755))
	cmd := exec.CommandContext(t.Context(), "/bin/sh", strings.Fields("scripts/"+line)...)
	cmd.Env = []string{"PATH=" + dir, "LOG=" + log}
	said, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s: %s", line, said)
	logged, err := os.ReadFile(log)
	require.NoError(t, err)
	return string(logged), string(said)
}

func TestInstallsAndUpgradesLeaveServicesAlone(t *testing.T) {
	for _, line := range []string{
		"postinstall configure", "preremove upgrade 1.1", "postremove upgrade 1.1", "postinstall configure 1.0", // dpkg
		"postinstall 1", "postinstall 2", "preremove 1", "postremove 1", // rpm
	} {
		calls, _ := runScript(t, "true", line)
		assert.NotRegexp(t, "start|stop|able", calls, line)
	}
}

func TestAnUpgradeNamesTheServicesThatAwaitARestart(t *testing.T) {
	_, output := runScript(t, `[ "$1" = daemon-reload ] || [ "$3" = natron-minion ]`, "postinstall configure 1.0")
	assert.Equal(t, "natron-minion runs the old version until: systemctl restart natron-minion\n", output)
}

func TestARemovalStopsAndDisablesEveryUnit(t *testing.T) {
	for _, line := range []string{"preremove remove", "preremove 0"} {
		calls, _ := runScript(t, "true", line)
		for _, unit := range units(t) {
			assert.Contains(t, calls, "disable "+unit+"\nstop "+unit+"\n", line)
		}
	}
}

func TestScriptsSucceedQuietlyWithoutSystemd(t *testing.T) {
	for _, line := range []string{"postinstall configure", "preremove remove", "postremove purge"} {
		_, output := runScript(t, "echo not booted with systemd >&2; false", line)
		assert.Empty(t, output, line)
	}
}
