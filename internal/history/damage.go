package history

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"go.etcd.io/bbolt"
)

// ErrLogShortened is wrapped by the error for a log that has lost commits which the index had seen.
var ErrLogShortened = errors.New("the log has lost its end")

// guarded turns what a damaged file does to bbolt, a panic or a fault in mapped
// memory, into an error. It removes the file, so that the next start rebuilds it.
func guarded(path string, use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = errors.Join(fmt.Errorf("%s is damaged, and is rebuilt at the next start: %v", path, p), os.Remove(path))
		}
	}()
	return use()
}

func (h *History) view(read func(*bbolt.Tx) error) error {
	return guarded(h.path, func() error { return h.db.View(read) })
}

func (h *History) update(write func(*bbolt.Tx) error) error {
	return guarded(h.path, func() error { return h.db.Update(write) })
}
