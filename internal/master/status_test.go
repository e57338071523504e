package master

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
)

func TestWritesUnderWayDoNotMakeACopyAProblem(t *testing.T) {
	for peer, want := range map[jetstream.PeerInfo]bool{
		{Name: "idle", Current: true, Active: time.Second}:                   true,
		{Name: "busy", Lag: 8, Active: time.Millisecond}:                     true,
		{Name: "catching up", Lag: 5000, Active: time.Millisecond}:           false,
		{Name: "paused", Lag: 1, Active: 4 * time.Second}:                    false,
		{Name: "answering this instant", Lag: 1}:                             true,
		{Name: "yet to join"}:                                                false,
		{Name: "stopped", Current: true, Offline: true, Active: time.Second}: false,
	} {
		assert.Equal(t, want, keepsUp(&peer), peer.Name)
	}
}
