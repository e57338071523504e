package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/lockfile"
)

// The exit codes are Salt's, and the shell's.
const (
	exitFailure     = 1
	exitUsage       = 64
	exitInterrupted = 130
)

// exit ends a command with this code. The command has already said why.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// usageError is a mistake on the command line that only the command itself can see.
type usageError struct{ error }

// conclude says what went wrong, if anything did, and returns the exit code.
func (a *app) conclude(ctx context.Context, cmd *cobra.Command, err error) int {
	code, said := errors.AsType[exit](err)
	_, misused := errors.AsType[usageError](err)
	_, misconfigured := errors.AsType[*config.Fault](err)
	switch {
	case err == nil:
		return 0
	case said:
		return int(code)
	case ctx.Err() != nil:
		a.note("natron: interrupted")
		return exitInterrupted
	case misused || !a.understood:
		a.note("natron: %v\nSee \"%s --help\".", err, cmd.CommandPath())
		return exitUsage
	case misconfigured:
		a.note("%v\nnatron: the settings cannot be used; correct them and try again", err)
	case errors.Is(err, client.ErrNoMaster) && a.masterURL() == "" && a.dataInUse():
		a.note("natron: the master does not answer yet: it is starting, stopping, or waiting for its cluster. Its log says more.")
	case errors.Is(err, client.ErrNoMaster) && a.masterURL() == "":
		a.note("natron: %v\nStart one with:  %s", err, a.spell("master"))
		a.noteSettings()
	case errors.Is(err, client.ErrCutOff):
		a.note("natron: %v\nIt may have taken the request. Once it is back, check with:  %s", err, a.spell("runs", "list"))
	default:
		a.note("natron: %v", err)
	}
	return exitFailure
}

// dataInUse reports whether a natron holds the master's data, as a master does before it opens its socket.
func (a *app) dataInUse() bool {
	settings, err := config.LoadMaster(a.dir("master"))
	return err == nil && lockfile.Held(filepath.Join(settings.DataDir(), "lock"))
}

// noteSettings helps someone who has not said where the master's settings are.
func (a *app) noteSettings() {
	if a.configDir == "" && a.dir("master") != "." {
		a.note("The settings came from %s. Name others with -c DIR, or write some with:  %s", a.dir("master"), a.spell("init", "DIR"))
	}
}
