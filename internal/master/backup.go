package master

import (
	"context"
	"io"
	"log/slog"

	"github.com/natron/natron/internal/backup"
	"github.com/natron/natron/internal/config"
)

// Site returns what a backup of the master with these settings covers.
func Site(settings *config.Master, logger *slog.Logger) backup.Site {
	return backup.Site{ID: settings.ID, DataDir: settings.DataDir(), KeyDir: settings.PKIDir(), Clustered: settings.Cluster.On(), Logger: logger}
}

func (m *Master) backup(ctx context.Context, to io.Writer) error {
	_, err := Site(m.settings, m.logger).Write(ctx, m.store.Conn, to)
	return err
}
