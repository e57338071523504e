package forward

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/natron/natron/internal/atomicfile"
	"github.com/natron/natron/internal/core"
)

const cursorSuffix = ".json"

// Place is the last event that needs no more delivery, or until there is one,
// the commit at which the destination was added.
type Place struct {
	Event string `json:"event,omitempty" pack:"event"`
	Start uint64 `json:"start,omitempty" pack:"start"`
}

// Places keeps the place of each destination. Its methods return once the change is on disk.
type Places interface {
	Load(ctx context.Context, take func(name string, p Place)) error
	Put(ctx context.Context, name string, p Place) error
	Delete(ctx context.Context, name string) error
}

// Dir keeps [Places] as files in a directory.
type Dir string

// Load implements [Places]. A damaged place is the start of the log.
func (d Dir) Load(_ context.Context, take func(string, Place)) error {
	entries, _ := os.ReadDir(string(d)) // there is none until a destination needs it
	for _, entry := range entries {
		path := filepath.Join(string(d), entry.Name())
		name, ok := strings.CutSuffix(entry.Name(), cursorSuffix)
		if !ok {
			_ = os.Remove(path) // what a crash has left of a write
			continue
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		var p Place
		if json.Unmarshal(data, &p) != nil {
			p = Place{}
		}
		take(name, p)
	}
	return nil
}

// Put implements [Places].
func (d Dir) Put(_ context.Context, name string, p Place) error {
	data, err := json.Marshal(p)
	if err = errors.Join(err, os.MkdirAll(string(d), 0o700)); err != nil {
		return err
	}
	return atomicfile.Write(d.path(name), data, 0o600)
}

// Delete implements [Places].
func (d Dir) Delete(_ context.Context, name string) error { return os.Remove(d.path(name)) }

func (d Dir) path(name string) string { return filepath.Join(string(d), name+cursorSuffix) }

type cursor struct {
	Place
	places Places
	name   string
	stored Place
}

// open starts from a place that was stored, or for nil from the log's end.
func (c *cursor) open(ctx context.Context, log Log, stored *Place) error {
	end, err := log.After(ctx, "")
	switch {
	case err != nil:
		return err
	case stored == nil:
		c.Start = end.Seq
		return c.store(ctx)
	case stored.Start <= end.Seq: // from one that a restore has left beyond the log, all is sent again
		c.Place, c.stored = *stored, *stored
	}
	return nil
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

func (c *cursor) store(ctx context.Context) error {
	if c.Place == c.stored {
		return nil
	}
	err := c.places.Put(ctx, c.name, c.Place)
	if err == nil {
		c.stored = c.Place
	}
	return err
}
