//go:build !linux

package beacons

import (
	"errors"

	"github.com/natron/natron/value"
)

func newInotify(value.Map) (sensor, error) { return nil, errors.New("inotify needs Linux") }
