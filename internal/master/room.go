package master

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/lockfile"
	"github.com/natron/natron/internal/sleep"
)

// roomToStart is enough to recover the log, and to go on with open runs for a while.
const roomToStart = 4 << 20

// DiskFull reports whether a master failed for want of space. The bus tells that only in words.
func DiskFull(err error) bool {
	return err != nil && (strings.Contains(err.Error(), syscall.ENOSPC.Error()) || strings.Contains(err.Error(), syscall.EDQUOT.Error()))
}

// AwaitRoom stands in for a master whose disk is full, and refuses each request with that
// cause. It tries the disk after each pause, and returns once it takes a write or ctx ends.
func AwaitRoom(ctx context.Context, settings *config.Master, pause time.Duration, logger *slog.Logger) error {
	unlock, err := lockfile.Claim(filepath.Join(settings.DataDir(), "lock"))
	if errors.Is(err, lockfile.ErrHeld) {
		return err
	}
	var listeners []net.Listener
	if err == nil { // or else the disk has no room even for the lock
		defer unlock() //nolint:errcheck // nothing was written to it
		if local, err := listenLocal(settings); err == nil {
			listeners = append(listeners, local)
		}
	}
	if network, err := listenHTTP(settings.HTTP); err == nil {
		listeners = append(listeners, network)
	}
	var serving sync.WaitGroup
	defer serving.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for _, listener := range listeners {
		// The wait goes on without a listener that fails.
		serving.Go(func() { _ = serve(ctx, ctx, listener, http.HandlerFunc(refuseAsFull), logger) })
	}
	for {
		if !sleep.For(ctx, pause) || !DiskFull(tryDisk(settings.DataDir())) {
			return nil
		}
	}
}

// refuseAsFull keeps /healthz well, as a restart would not help.
func refuseAsFull(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	answer := map[string]string{"error": "the store is full: its disk has no space left, and the master waits for room"}
	if r.URL.Path == "/healthz" {
		answer = map[string]string{"status": "waiting for room"}
	} else {
		w.Header().Set("Retry-After", "5")
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(answer) // the caller has gone
}

// tryDisk writes, as the free space that a disk reports says nothing of quotas or inodes.
func tryDisk(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(dir, "room"))
	if err != nil {
		return err
	}
	err = os.Remove(file.Name()) // first, so that a crash leaves nothing
	_, writeErr := file.Write(make([]byte, roomToStart))
	return errors.Join(err, writeErr, file.Sync(), file.Close())
}
