package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/atomicfile"
	"github.com/natron/natron/internal/backup"
	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/master"
)

func newBackup(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Save the master's history, open runs and keys",
		Long: `Write the master's history, open runs and keys to FILE, or with - to standard output.
The master may be at work, or stopped.

Whoever has the archive can read every secret in it and pose as the master: keep it private.`,
		Example: "  natron backup /var/backups/natron.backup\n  natron backup - | age -r \"$RECIPIENT\" > natron.backup.age",
		Args:    cobra.MatchAll(needs("the file to write, or - for standard output"), atMost(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			save := a.backUpToFile
			if args[0] == "-" {
				save = a.backUpToStdout
			}
			summary, err := save(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			a.note("Saved %d commits and the keys of %s. Keep the archive private.", summary.Commits, summary.Master)
			return nil
		},
	}
}

func (a *app) backUpToStdout(ctx context.Context, _ string) (backup.Summary, error) {
	if _, ok := terminal(a.stdout); ok {
		return backup.Summary{}, usageError{errors.New("standard output is a terminal; redirect it, or name a file")}
	}
	return a.backUp(ctx, a.stdout)
}

// backUpToFile replaces an earlier archive only with a whole one.
func (a *app) backUpToFile(ctx context.Context, path string) (backup.Summary, error) {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return backup.Summary{}, fmt.Errorf("%s is not a regular file; name one, or use - for standard output", path)
	}
	file, err := atomicfile.Create(path, 0o600)
	if err != nil {
		return backup.Summary{}, err
	}
	defer file.Discard()
	summary, err := a.backUp(ctx, file)
	if err != nil {
		return summary, err
	}
	return summary, file.Commit()
}

func (a *app) backUp(ctx context.Context, to io.Writer) (backup.Summary, error) {
	if err := a.onlyHere("backup"); err != nil {
		return backup.Summary{}, err
	}
	settings, err := config.LoadMaster(a.dir("master"))
	if err != nil {
		return backup.Summary{}, err
	}
	archive, err := client.New(client.Config{Socket: settings.Socket(), Patience: a.patience}).Backup(ctx)
	if errors.Is(err, client.ErrNoMaster) {
		return master.Site(settings, a.logger(&settings.Common)).WriteStopped(ctx, to)
	}
	if err != nil {
		return backup.Summary{}, err
	}
	defer archive.Close()
	return backup.Copy(ctx, to, archive)
}
