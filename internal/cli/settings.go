package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/output"
)

// dir returns the directory of the settings for a role: "master", "minion" or "relay".
func (a *app) dir(role string) string { return config.Dir(a.configDir, a.linked, role) }

// logger logs to standard error, at the level of -l or else of the settings.
func (a *app) logger(settings *config.Common) *slog.Logger {
	level, _ := parseLevel(settings.LogLevel) // the settings have been checked
	if a.logLevel != nil {
		level = *a.logLevel
	}
	return output.NewLogger(a.stderr, settings.LogFormat == "json", level)
}

// herald is [app.note] for a daemon, whose standard error is its log. No log_level hides it.
func (a *app) herald(settings *config.Common, level slog.Level, format string, args ...any) {
	if settings.LogFormat != "json" {
		a.note(format, args...)
		return
	}
	output.NewLogger(a.stderr, true, level).Log(context.Background(), level, fmt.Sprintf(format, args...))
}

// session is a command's dealings with a master.
type session struct {
	*app
	master *client.Client
	// host is the master's id, under which Salt's formats show its steps.
	host string
}

// asClient makes the body of a command that is a client of the master.
func (a *app) asClient(run func(context.Context, *session, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		master, host, err := a.connect(client.Config{
			Patience: a.patience, Lost: func() { a.note("natron: the master has stopped; waiting for it to come back") },
		})
		if err != nil {
			return err
		}
		return run(cmd.Context(), &session{a, master, host}, args)
	}
}

// findMaster returns the master's socket and id. A running master outlasts a bad edit
// to its settings, and so do its commands.
func (a *app) findMaster() (socket, id string, err error) {
	settings, err := config.LoadMaster(a.dir("master"))
	if err == nil {
		return settings.Socket(), settings.ID, nil
	}
	socket = config.GuessSocket(a.dir("master"))
	if _, absent := os.Stat(socket); absent != nil {
		return "", "", err
	}
	a.note("%v\nnatron: the settings have faults; asking the master that is running", err)
	return socket, "master", nil
}
