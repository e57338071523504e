package forward

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/natron/natron/internal/atomicfile"
	"github.com/natron/natron/internal/core"
)

const cursorSuffix = ".json"

// place is the last event that needs no more delivery, or until there is one,
// the commit at which the destination was added.
type place struct {
	Event string `json:"event,omitempty"`
	Start uint64 `json:"start,omitempty"`
}

type cursor struct {
	place
	path   string
	stored place
}

func (c *cursor) open(ctx context.Context, log Log) error {
	end, err := log.After(ctx, "")
	if err != nil {
		return err
	}
	data, err := os.ReadFile(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		c.Start = end.Seq
		return errors.Join(os.MkdirAll(filepath.Dir(c.path), 0o700), c.store())
	}
	// With a damaged cursor, or one that a restore has left beyond the log, all is sent again.
	if json.Unmarshal(data, &c.place) != nil || c.Start > end.Seq {
		c.place = place{}
	}
	c.stored = c.place
	return err
}

// position gives the start of the log together with an error.
func (c *cursor) position(ctx context.Context, log Log) (core.Position, error) {
	if c.Event == "" {
		return core.Position{Seq: c.Start, Index: -1}, nil
	}
	at, err := log.After(ctx, c.Event)
	if err != nil {
		return core.Position{}, err
	}
	return at, nil
}

func (c *cursor) store() error {
	if c.place == c.stored {
		return nil
	}
	data, err := json.Marshal(c.place)
	if err == nil {
		err = atomicfile.Write(c.path, data, 0o600)
	}
	if err == nil {
		c.stored = c.place
	}
	return err
}
