// Package cli is the command line. Each command has a file of its own and a line in
// [commands].
//
// Results go to standard output, and everything said about them to standard
// error. Exit code 0 means success and nothing else.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/lazy"
)

// The groups of commands in the help.
const (
	starting = "Get started:"
	acting   = "Make things happen:"
	looking  = "See what happened:"
)

type command struct {
	build func(*app) *cobra.Command
	group string
	// link is the name under which the binary acts as this command alone.
	link string
}

func commands() []command {
	return []command{
		{newDemo, starting, ""},
		{newInit, starting, ""},
		{newMaster, starting, "salt-master"},
		{newMinion, starting, "salt-minion"},
		{newRelay, starting, "salt-syndic"},
		{newCheck, starting, ""},
		{newTest, starting, ""},
		{newEmit, acting, ""},
		{newTrigger, acting, ""},
		{newOrch, acting, ""},
		{newRunner, acting, "salt-run"},
		{newExec, acting, "salt"},
		{newCall, acting, "salt-call"},
		{newKey, acting, "salt-key"},
		{newEvents, looking, ""},
		{newRuns, looking, ""},
		{newRules, looking, ""},
		{newWhy, looking, ""},
		{newReplay, looking, ""},
		{newCluster, looking, ""},
		{newSecret, "", ""},
		{newToken, "", ""},
		{newBackup, "", ""},
		{newRestore, "", ""},
		{newVersion, "", ""},
	}
}

// app is one use of the command line.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	flags
	// linked is set under one of Salt's names.
	linked bool
	// actor is the person whom --as names.
	actor string
	// understood is set once the flags and arguments have been accepted.
	understood bool
}

// Main runs a command line, whose first word is the program's name, and returns
// the exit code. SIGINT, SIGTERM or SIGHUP ends the command in good order, and
// a second one ends the process.
func Main(argv []string, stdin io.Reader, stdout, stderr io.Writer) int {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	context.AfterFunc(ctx, stop)

	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	root := a.root(filepath.Base(argv[0]))
	root.SetArgs(shieldNumbers(argv[1:]))
	cmd, err := root.ExecuteContextC(ctx)
	return a.conclude(ctx, cmd, err)
}

// Natron returns the tree of commands, for writing manuals and completions.
func Natron() *cobra.Command { return new(app).root("natron") }

// SaltNames is [Natron] for each of Salt's names.
func SaltNames() (roots []*cobra.Command) {
	for _, c := range commands() {
		if c.link != "" {
			roots = append(roots, new(app).root(c.link))
		}
	}
	return roots
}

func (a *app) root(name string) *cobra.Command {
	var root *cobra.Command
	if i := slices.IndexFunc(commands(), func(c command) bool { return c.link == name }); i >= 0 {
		root, a.linked = commands()[i].build(a), true
		root.Use = name + root.Use[len(root.Name()):]
		root.CompletionOptions.DisableDefaultCmd = true
	} else {
		root = a.natron()
	}
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentPreRun = func(*cobra.Command, []string) { a.understood = true }
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	a.declare(root)
	declareVersion(root)
	if !a.linked {
		addCompletion(root)
	}
	return root
}

func (a *app) natron() *cobra.Command {
	root := group(&cobra.Command{
		Use:   "natron",
		Short: "Turn events into runs",
		Long: `natron turns events into runs. A webhook or a message matches a rule, and the rule
starts a runbook: with data of its own, and a record that outlasts a crash.

New here? "natron demo" shows all of that in a second, and needs no set-up.`,
	})
	root.AddGroup(&cobra.Group{ID: starting, Title: starting}, &cobra.Group{ID: acting, Title: acting}, &cobra.Group{ID: looking, Title: looking})
	for _, c := range commands() {
		cmd := c.build(a)
		cmd.GroupID = c.group
		root.AddCommand(cmd)
	}
	return root
}

func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		group(completion).Short = "Print a completion script for bash, zsh, fish or powershell"
	}
}

// needs refuses a command line without a first argument, and says what that is.
func needs(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) == 0 || args[0] == "" {
			return fmt.Errorf("name %s", what)
		}
		return nil
	}
}

// atMost refuses the arguments after the first n.
func atMost(n int) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > n {
			return fmt.Errorf("the argument %q is one too many", args[n])
		}
		return nil
	}
}

var negativeNumber = lazy.Regexp(`^-(\d+\.?\d*|\.\d+)$`)

// shieldNumbers keeps negative numbers from being taken for flags, with a space
// that whatever reads a number drops again.
func shieldNumbers(args []string) []string {
	shielded := make([]string, len(args))
	for i, arg := range args {
		if shielded[i] = arg; negativeNumber().MatchString(arg) {
			shielded[i] = " " + arg
		}
	}
	return shielded
}
