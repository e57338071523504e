// Package boltguard keeps a damaged index file from bringing the process down.
package boltguard

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
)

// Use turns what a damaged file does to bbolt, a panic or a fault in mapped memory,
// into an error. It removes the file, so that the next start rebuilds it.
func Use(path string, use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = errors.Join(fmt.Errorf("%s is damaged, and is rebuilt at the next start: %v", path, p), os.Remove(path))
		}
	}()
	return use()
}
