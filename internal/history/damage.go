package history

import (
	"errors"

	"go.etcd.io/bbolt"

	"github.com/natron/natron/internal/boltguard"
)

// errLogShortened is wrapped by the error for a log that has lost commits which the index had seen.
var errLogShortened = errors.New("the log has lost its end")

// ErrOvertaken is wrapped by the error for an index that another master's trim has left behind. To open it again rebuilds it.
var ErrOvertaken = errors.New("retention has removed commits that this master had yet to read")

func (h *History) view(read func(*bbolt.Tx) error) error {
	return boltguard.Use(h.path, func() error { return h.db.View(read) })
}

func (h *History) update(write func(*bbolt.Tx) error) error {
	return boltguard.Use(h.path, func() error { return h.db.Update(write) })
}
