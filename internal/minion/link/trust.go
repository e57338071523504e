package link

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nats-io/nkeys"

	"github.com/natron/natron/internal/atomicfile"
	"github.com/natron/natron/internal/lockfile"
	"github.com/natron/natron/internal/pki"
	"github.com/natron/natron/internal/seal"
)

// OpenKey returns the identity in the file at path, which it makes if there is none.
func OpenKey(ctx context.Context, path string) (nkeys.KeyPair, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		// A daemon and a call that start together must not each make their own.
		unlock, err := lockfile.Wait(ctx, filepath.Join(filepath.Dir(path), "key lock"))
		if err != nil {
			return nil, err
		}
		defer unlock() //nolint:errcheck // nothing was written to it
	}
	seed, err := seal.Keep(path, func() ([]byte, error) {
		key, err := nkeys.CreateUser()
		if err != nil {
			return nil, err
		}
		return key.Seed()
	})
	if err != nil {
		return nil, err
	}
	key, err := nkeys.FromSeed(bytes.TrimSpace(seed))
	if err != nil {
		return nil, fmt.Errorf("%s is not a minion's key: %w; restore it, or remove it and have the master accept a new one", path, err)
	}
	return key, nil
}

// pin is what is known of one master's authority during one try.
type pin struct {
	addr, path string
	// Each is a fingerprint, or "": from the settings, the file and the handshake.
	required, kept, shown string
}

func (l *Link) readPin(addr string) (*pin, error) {
	p := &pin{addr: addr, path: filepath.Join(l.config.PinDir, addr), required: strings.ToLower(strings.TrimSpace(l.config.Finger))}
	text, err := os.ReadFile(p.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the master's fingerprint: %w", err)
	}
	p.kept = strings.TrimSpace(string(text))
	return p, nil
}

// wrongMaster carries a refusal through the errors of TLS and NATS.
type wrongMaster struct{ error }

func (p *pin) refuse(format string, args ...any) error {
	return &wrongMaster{fmt.Errorf("%s %w: %s", p.addr, ErrWrongMaster, fmt.Sprintf(format, args...))}
}

func (p *pin) verify(state tls.ConnectionState) error {
	chain := state.PeerCertificates // never empty for a client
	authority, roots := chain[len(chain)-1], x509.NewCertPool()
	roots.AddCert(authority)
	if _, err := chain[0].Verify(x509.VerifyOptions{DNSName: pki.ServerName, Roots: roots}); err != nil {
		return p.refuse("its certificate is not that of a natron master: %v", err)
	}
	switch p.shown = pki.Fingerprint(authority.RawSubjectPublicKeyInfo); {
	case p.required != "" && p.shown != p.required:
		return p.refuse("its fingerprint is %s, and master_finger is %s; if the master's own agrees with the first, correct the setting", p.shown, p.required)
	case p.required == "" && p.kept != "" && p.shown != p.kept:
		return p.refuse("its fingerprint is %s, and was %s; if the master was given new keys, remove %s, and otherwise someone may be posing as it", p.shown, p.kept, p.path)
	}
	return nil
}

// keep pins the authority that a master has shown.
func (l *Link) keep(p *pin) error {
	l.mu.Lock()
	l.finger = p.shown
	l.mu.Unlock()
	if p.shown == p.kept {
		return nil
	}
	err := os.MkdirAll(l.config.PinDir, 0o700)
	if err == nil {
		err = atomicfile.Write(p.path, []byte(p.shown+"\n"), 0o600)
	}
	if err != nil {
		return fmt.Errorf("keep the master's fingerprint: %w", err)
	}
	return nil
}
