package spool

import (
	"errors"
	"fmt"

	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/value"
)

// Both leave room for the delivery around an item.
const (
	maxItem  = wire.MaxMessage - 1<<10
	maxDepth = 2 * value.MaxDepth
)

// ErrUnfit is wrapped by the error for an item that no master would take.
var ErrUnfit = errors.New("it cannot be sent to the master")

var (
	errTooLarge = fmt.Errorf("%w: it is %w", ErrUnfit, wire.ErrTooLarge)
	errTooDeep  = fmt.Errorf("%w: it nests more than %d deep", ErrUnfit, maxDepth)
)

// Check refuses an item that is too deep or plainly too large, without encoding it.
// Values share their parts, so a small one can stand for any number of bytes.
func Check(item wire.Item) error {
	room := budget(maxItem)
	if item.Event != nil {
		return room.spend(item.Event.Data, maxDepth)
	}
	return room.spend(item.Return.Value, maxDepth)
}

type budget int

func (b *budget) spend(v value.Value, depth int) error {
	if depth < 0 {
		return errTooDeep
	}
	switch v := v.(type) {
	case value.String:
		*b -= budget(v.Len())
	case value.List:
		for _, item := range v.All() {
			if err := b.spend(item, depth-1); err != nil {
				return err
			}
		}
	case value.Map:
		for key, item := range v.All() {
			_ = b.spend(key, depth) // an overdraft shows with the item
			if err := b.spend(item, depth-1); err != nil {
				return err
			}
		}
	}
	if *b--; *b < 0 {
		return errTooLarge
	}
	return nil
}
