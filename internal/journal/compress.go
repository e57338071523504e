package journal

import (
	"fmt"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"
)

const (
	s2Packing = "s2"
	// A commit of this many records holds several runs, which are much alike. It shrinks
	// to a fifth, in less time than the store would take for the rest.
	compressFrom = 64
)

func expand(header nats.Header, data []byte) ([]byte, error) {
	switch packing := header.Get(packingHeader); packing {
	case "":
		return data, nil
	case s2Packing:
		return s2.Decode(nil, data)
	default:
		return nil, fmt.Errorf("its packing %q is unknown", packing)
	}
}

// plainSize returns the size of a message's body before it was compressed.
func plainSize(header nats.Header, data []byte) int {
	if n, err := s2.DecodedLen(data); err == nil && header.Get(packingHeader) == s2Packing {
		return n
	}
	return len(data)
}
