package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/backup"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/lockfile"
	"github.com/natron/natron/internal/master"
)

func newRestore(a *app) *cobra.Command {
	var setAside bool
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Bring back a master from a backup",
		Long: `Bring back the history, open runs and keys in FILE, or with - in standard input. The
master must be stopped, and have no data. For a cluster, restore on one master, and start that first.

Runs go on from the moment of the backup, so steps that were done since may run again.`,
		Example: "  natron restore /var/backups/natron.backup",
		Args:    cobra.MatchAll(needs("the archive, or - for standard input"), atMost(1)),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.restore(cmd.Context(), args[0], setAside) },
	}
	cmd.Flags().BoolVar(&setAside, "set-aside", false, "move data and keys that are in the way to a folder beside them")
	return cmd
}

func (a *app) restore(ctx context.Context, path string, setAside bool) error {
	if err := a.onlyHere("restore"); err != nil {
		return err
	}
	settings, err := config.LoadMaster(a.dir("master"))
	if err != nil {
		return err
	}
	if err := settings.CheckUser(); err != nil {
		return err
	}
	archive, err := a.openArchive(path)
	if err != nil {
		return err
	}
	defer archive.Close()
	restored, err := master.Site(settings, a.logger(&settings.Common)).Restore(ctx, archive, setAside)
	for _, dir := range restored.SetAside {
		a.note("What was in the way is now in %s.", dir)
	}
	switch {
	case errors.Is(err, lockfile.ErrHeld):
		return fmt.Errorf("%w; stop the master first", err)
	case errors.Is(err, backup.ErrOccupied):
		return fmt.Errorf("%w; --set-aside moves that out of the way", err)
	case err != nil:
		return fmt.Errorf("restore %s: %w", path, err)
	}
	if settings.Cluster.On() {
		a.note("The backup of %s as of %s is in place, and founds the cluster. Start this master before the others:  %s",
			restored.Master, localTime(restored.Made), a.spell("master"))
		return nil
	}
	a.note("Restored %s as of %s. Start it with:  %s", restored.Master, localTime(restored.Made), a.spell("master"))
	return nil
}

// openArchive returns a file that can be read twice.
func (a *app) openArchive(path string) (*os.File, error) {
	if path == "-" {
		return spool(a.stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if _, err := file.Seek(0, io.SeekStart); err == nil {
		return file, nil
	}
	defer file.Close()
	return spool(file)
}

// spool copies a pipe to a file without a name, so that no copy of the keys is left behind.
func spool(from io.Reader) (*os.File, error) {
	file, err := os.CreateTemp("", "natron-restore")
	if err != nil {
		return nil, err
	}
	if err = os.Remove(file.Name()); err == nil {
		_, err = io.Copy(file, from)
	}
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
