package access

import (
	"maps"
	"sync"
)

// Server has connections that outlast the check of their credentials.
type Server interface {
	Connected(connection uint64) bool
	Disconnect(connection uint64)
}

// Connections closes each connection of a server when its token ends.
type Connections struct {
	server Server

	mu      sync.Mutex
	stops   map[uint64]func() bool
	sweepAt int
}

// NewConnections returns an empty set.
func NewConnections(server Server) *Connections {
	return &Connections{server: server, stops: map[uint64]func() bool{}}
}

// Add ties a connection to its holder's token.
func (c *Connections) Add(connection uint64, id Identity) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Nothing reliably tells of a connection's end, so look whenever their number has doubled.
	if len(c.stops) >= c.sweepAt {
		maps.DeleteFunc(c.stops, func(connection uint64, stop func() bool) bool {
			gone := !c.server.Connected(connection)
			if gone {
				stop()
			}
			return gone
		})
		c.sweepAt = 2 * len(c.stops)
	}
	c.stops[connection] = id.AfterEnd(func() { c.server.Disconnect(connection) })
}
