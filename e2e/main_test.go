// Package e2e tests the real binary from outside, as its users run it.
package e2e

import (
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/natron/natron/internal/cli"
)

// binVariable names the directory that holds the binary and its links.
const binVariable = "NATRON_E2E_BIN"

func TestMain(m *testing.M) {
	// A change to natron voids cached results only if its code is in the test binary. The linker drops
	// what is merely imported or given to runtime.KeepAlive.
	_, _ = fmt.Fprintf(io.Discard, "%p", cli.Main)
	if err := runAll(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runAll(m *testing.M) error {
	dir, err := os.MkdirTemp("", "natron-e2e")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := build(dir); err != nil {
		return err
	}
	// Most tests wait on processes, so more can run at once than there are cores. The command line wins.
	if err := flag.Set("test.parallel", fmt.Sprint(max(8, runtime.GOMAXPROCS(0)))); err != nil {
		return err
	}
	m.Run()
	return nil
}

func build(dir string) error {
	args := []string{"build", "-buildvcs=false", "-o", filepath.Join(dir, "natron")}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if out, err := exec.Command("go", append(args, "../cmd/natron")...).CombinedOutput(); err != nil {
		return fmt.Errorf("build natron: %w\n%s", err, out)
	}
	for _, link := range []string{"salt", "salt-call", "salt-key", "salt-master", "salt-minion", "salt-run", "salt-syndic"} {
		if err := os.Symlink("natron", filepath.Join(dir, link)); err != nil {
			return err
		}
	}
	return os.Setenv(binVariable, dir)
}
