// Package host is how the families that manage a machine reach its programs and
// files. Programs run without a shell, in the C locale.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/internal/sleep"
)

// Host is a machine. With only a Runner it is the one that natron runs on.
type Host struct {
	Runner *proc.Runner
	// Root is put before the paths that natron opens itself. It does not confine programs.
	Root string
	// Bin, if set, is the only directory in which programs are looked for.
	Bin string
}

// File returns where an absolute path of the machine is found.
func (h Host) File(path string) string { return filepath.Join(h.Root, path) }

// HasSystemd reports whether the machine was booted with systemd, as sd_booted(3) does.
func (h Host) HasSystemd() bool {
	info, err := os.Stat(h.File("/run/systemd/system"))
	return err == nil && info.IsDir()
}

// Has reports whether the machine has a program.
func (h Host) Has(program string) bool {
	_, found := h.which(program)
	return found
}

func (h Host) which(program string) (string, bool) {
	if h.Bin != "" {
		program = filepath.Join(h.Bin, program)
	}
	return proc.Which(program, os.Getenv("PATH"))
}

// Run is [Host.Exec] for a command that is only its arguments.
func (h Host) Run(ctx context.Context, args ...string) (stdout string, err error) {
	return h.Exec(ctx, proc.Command{Args: args})
}

// Exec runs a command, whose Env adds to natron's own. If it exits with a code
// other than 0, its output comes with an [*ExitError].
func (h Host) Exec(ctx context.Context, c proc.Command) (stdout string, err error) {
	name := c.Args[0]
	program, found := h.which(name)
	if !found {
		return "", fmt.Errorf("this host has no %s program", name)
	}
	c.Args = slices.Concat([]string{program}, c.Args[1:])
	c.Env = slices.Concat(proc.Environ(), c.Env, []string{"LC_ALL=C"})
	c.Dir = "/"
	result, err := h.Runner.Run(ctx, c)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	if result.Code != 0 {
		return result.Stdout, &ExitError{name, result.Code, cmp.Or(strings.TrimSpace(result.Stderr), strings.TrimSpace(result.Stdout))}
	}
	return result.Stdout, nil
}

// ExitError is the error for a program that failed.
type ExitError struct {
	Program string
	Code    int
	Output  string
}

func (e *ExitError) Error() string {
	return fmt.Sprintf("%s exited with code %d: %s", e.Program, e.Code, e.Output)
}

// ExitCode returns the code of the [*ExitError] in err, or 0 if there is none.
func ExitCode(err error) int {
	if exit, ok := errors.AsType[*ExitError](err); ok {
		return exit.Code
	}
	return 0
}

// Flag returns the arguments if they are wanted, and otherwise none.
func Flag(wanted bool, args ...string) []string {
	if !wanted {
		return nil
	}
	return args
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	if !sleep.For(ctx, d) {
		return context.Cause(ctx)
	}
	return nil
}
