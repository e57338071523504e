// Package hosttest makes machines for tests: a temporary root, and no programs but
// those that the test installs.
package hosttest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Machine is a host in a temporary directory.
type Machine struct {
	host.Host
	t *testing.T
}

// New returns an empty machine.
func New(t *testing.T) Machine {
	return Machine{host.Host{Runner: proc.New(""), Root: t.TempDir(), Bin: t.TempDir()}, t}
}

// Install gives the machine a program: a shell script, which finds the root in $ROOT.
func (m Machine) Install(name, script string) {
	m.t.Helper()
	head := fmt.Sprintf("#!/bin/sh\nROOT='%s'\necho %s \"$*\" >>'%s/calls'\n", m.Root, name, m.Bin)
	path, err := proc.WriteScript(m.Bin, "", head+script+"\n", nil)
	require.NoError(m.t, err)
	require.NoError(m.t, os.Rename(path, filepath.Join(m.Bin, name)))
}

// StandIn installs the script testdata/NAME.sh.
func (m Machine) StandIn(name string) {
	m.t.Helper()
	script, err := os.ReadFile(filepath.Join("testdata", name+".sh"))
	require.NoError(m.t, err)
	m.Install(name, string(script))
}

// Real returns the path of a real program, and skips the test if there is none.
func (m Machine) Real(name string) string {
	m.t.Helper()
	program, found := proc.Which(name, os.Getenv("PATH"))
	if !found {
		m.t.Skipf("needs the program %s", name)
	}
	return program
}

// Calls returns the command lines that ran since it was last called.
func (m Machine) Calls() string {
	path := filepath.Join(m.Bin, "calls")
	calls, _ := os.ReadFile(path)
	require.NoError(m.t, os.RemoveAll(path))
	return string(calls)
}

// Write makes a file below the root, or a directory if the path ends with a slash.
func (m Machine) Write(path, text string) {
	m.t.Helper()
	dir, name := filepath.Split(path)
	require.NoError(m.t, os.MkdirAll(m.File(dir), 0o755))
	if name != "" {
		require.NoError(m.t, os.WriteFile(m.File(path), []byte(text), 0o644))
	}
}

// Read returns a file below the root.
func (m Machine) Read(path string) string {
	m.t.Helper()
	text, err := os.ReadFile(m.File(path))
	require.NoError(m.t, err)
	return string(text)
}

// States applies states, whose arguments and changes are YAML maps without their braces.
type States struct {
	calltest.Caller
	t *testing.T
}

// States returns a caller of the functions' states.
func (m Machine) States(functions []orchestrate.Function) States {
	return States{calltest.New(orchestrate.State, functions), m.t}
}

// Expect applies a state once, and checks its verdict and changes.
func (s States) Expect(name, kwargs string, verdict orchestrate.Verdict, changes string) orchestrate.Result {
	s.t.Helper()
	result := s.Do(s.t, name, kwargs)
	require.Equal(s.t, verdict, result.Verdict, "%s %s: %s", name, kwargs, result.Comment)
	assert.JSONEq(s.t, string(value.JSON(valuetest.Map(s.t, "{"+changes+"}"))), result.Changes.String(), "%s %s", name, kwargs)
	return result
}

// Dry is [States.Expect] in test mode.
func (s States) Dry(name, kwargs string, verdict orchestrate.Verdict, changes string) {
	s.t.Helper()
	s.Test = true
	defer func() { s.Test = false }()
	s.Expect(name, kwargs, verdict, changes)
}

// Converges checks that a dry run foresees changes and leaves them to the real
// one, after which neither finds anything to do. One text of changes serves both.
func (s States) Converges(name, kwargs string, changes ...string) {
	s.t.Helper()
	s.Dry(name, kwargs, orchestrate.WouldChange, changes[0])
	s.Expect(name, kwargs, orchestrate.OK, changes[len(changes)-1])
	s.Expect(name, kwargs, orchestrate.OK, "")
	s.Dry(name, kwargs, orchestrate.OK, "")
}

// Fails checks lines of "KWARGS !! TEXT": the state fails with that text, and changes nothing.
func (s States) Fails(name, script string) {
	s.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(script)) {
		kwargs, want, ok := strings.Cut(strings.TrimSpace(line), " !! ")
		require.True(s.t, ok, line)
		assert.Contains(s.t, s.Expect(name, kwargs, orchestrate.Failed, "").Comment.Text(), want, kwargs)
	}
}
