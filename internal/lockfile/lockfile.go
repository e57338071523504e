// Package lockfile keeps two processes from using one directory.
package lockfile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/natron/natron/internal/sleep"
)

// ErrHeld is wrapped by the error for a lock that someone else holds.
var ErrHeld = errors.New("is in use by another natron")

const claimTime = time.Second

func heldError(path string) error { return fmt.Errorf("%s %w", filepath.Dir(path), ErrHeld) }

// Lock takes the lock at path. The system gives it up if the process dies.
func Lock(path string) (unlock func() error, err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		err = heldError(path)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	// Closing alone would leave the lock with a child that has been forked and has yet to exec.
	return func() error { return errors.Join(syscall.Flock(int(file.Fd()), syscall.LOCK_UN), file.Close()) }, nil
}

// Held reports whether someone has the lock at path. It may take it for a moment, which [Claim] outwaits.
func Held(path string) bool {
	if _, err := os.Stat(path); err != nil { // the file is its owner's to make
		return false
	}
	unlock, err := Lock(path)
	if err == nil {
		_ = unlock() // closing frees it anyway
	}
	return errors.Is(err, ErrHeld)
}

// Claim is [Lock] for a directory whose owner may just have been killed. A child
// that it was starting holds its lock for a moment longer.
func Claim(path string) (unlock func() error, err error) {
	ctx, cancel := context.WithTimeoutCause(context.Background(), claimTime, heldError(path))
	defer cancel()
	return Wait(ctx, path)
}

// Wait is [Lock], but waits for a lock that is held. It has to ask again and again,
// as the system's own wait cannot be cancelled.
func Wait(ctx context.Context, path string) (unlock func() error, err error) {
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		if unlock, err = Lock(path); !errors.Is(err, ErrHeld) {
			return unlock, err
		}
		if !sleep.For(ctx, pause) {
			return nil, context.Cause(ctx)
		}
	}
}
