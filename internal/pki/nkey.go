package pki

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nats-io/nkeys"

	"github.com/natron/natron/internal/lockfile"
	"github.com/natron/natron/internal/seal"
)

// OpenKey returns the identity of a "minion" or a "relay" from the file at path, which it makes if there is none.
func OpenKey(ctx context.Context, path, owner string) (nkeys.KeyPair, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		// A daemon and a call that start together must not each make their own.
		unlock, err := lockfile.Wait(ctx, filepath.Join(filepath.Dir(path), "key lock"))
		if err != nil {
			return nil, err
		}
		defer unlock() //nolint:errcheck // nothing was written to it
	}
	seed, err := seal.Keep(path, func() ([]byte, error) {
		key, err := nkeys.CreateUser()
		if err != nil {
			return nil, err
		}
		return key.Seed()
	})
	if err != nil {
		return nil, err
	}
	key, err := nkeys.FromSeed(bytes.TrimSpace(seed))
	if err != nil {
		return nil, fmt.Errorf("%s is not a %s's key: %w; restore it, or remove it and have the master accept a new one", path, owner, err)
	}
	return key, nil
}
