package link

import (
	"context"

	"github.com/nats-io/nkeys"

	"github.com/natron/natron/internal/pki"
)

// OpenKey returns the identity in the file at path, which it makes if there is none.
func OpenKey(ctx context.Context, path string) (nkeys.KeyPair, error) {
	return pki.OpenKey(ctx, path, "minion")
}

func (l *Link) readPin(addr string) (*pki.Pin, error) {
	return pki.Pins{Dir: l.config.PinDir, Required: l.config.Fingers, Setting: "master_finger"}.Read(addr)
}

// keep pins the authority that a master has shown.
func (l *Link) keep(p *pki.Pin) error {
	l.mu.Lock()
	l.finger = p.Shown()
	l.mu.Unlock()
	return p.Keep()
}
