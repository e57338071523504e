package pki

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natron/natron/internal/atomicfile"
)

// Pins say which authorities a machine trusts: those that its settings name, or
// else the first that it meets at each address.
type Pins struct {
	// Dir holds the fingerprint of each address that has been reached.
	Dir string
	// Required, if there are any, are the only fingerprints allowed. Setting is where they come from.
	Required []string
	Setting  string
}

// Pin is what is known of the authority at one address during one try.
type Pin struct {
	path, setting string
	// These are fingerprints: from the settings, the file and the handshake.
	required    []string
	kept, shown string
}

// StrangerError is a pin's refusal.
type StrangerError struct{ why string }

func (e *StrangerError) Error() string { return e.why }

func stranger(format string, args ...any) error { return &StrangerError{fmt.Sprintf(format, args...)} }

// Read returns the pin for an address.
func (p Pins) Read(addr string) (*Pin, error) {
	pin := &Pin{path: filepath.Join(p.Dir, addr), setting: p.Setting}
	for _, finger := range p.Required {
		if finger = strings.ToLower(strings.TrimSpace(finger)); finger != "" {
			pin.required = append(pin.required, finger)
		}
	}
	text, err := os.ReadFile(pin.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the master's fingerprint: %w", err)
	}
	pin.kept = strings.TrimSpace(string(text))
	return pin, nil
}

// ClientConfig returns a configuration in which verify stands in for the system's authorities.
func ClientConfig(verify func(tls.ConnectionState) error) *tls.Config {
	return &tls.Config{ServerName: ServerName, MinVersion: tls.VersionTLS13, InsecureSkipVerify: true, VerifyConnection: verify}
}

// Verify is for [ClientConfig]. Its error is a [StrangerError].
func (p *Pin) Verify(state tls.ConnectionState) error {
	chain := state.PeerCertificates // never empty for a client
	authority, roots := chain[len(chain)-1], x509.NewCertPool()
	roots.AddCert(authority)
	if _, err := chain[0].Verify(x509.VerifyOptions{DNSName: ServerName, Roots: roots}); err != nil {
		return stranger("its certificate is not that of a natron master: %v", err)
	}
	switch p.shown = Fingerprint(authority.RawSubjectPublicKeyInfo); {
	case len(p.required) > 0 && !slices.Contains(p.required, p.shown):
		return stranger("its fingerprint is %s, and %s is %s; if the master's own agrees with the first, correct the setting",
			p.shown, p.setting, strings.Join(p.required, " or "))
	case len(p.required) == 0 && p.kept != "" && p.shown != p.kept:
		return stranger("its fingerprint is %s, and was %s; if the master was given new keys, remove %s, and otherwise someone may be posing as it",
			p.shown, p.kept, p.path)
	}
	return nil
}

// Open reports whether the pin would take any authority, as it knows none yet.
func (p *Pin) Open() bool { return len(p.required) == 0 && p.kept == "" }

// Shown returns the fingerprint that [Pin.Verify] saw.
func (p *Pin) Shown() string { return p.shown }

// Keep pins the authority that was shown. Call it once the handshake has proved that the server holds its key.
func (p *Pin) Keep() error {
	if p.shown == p.kept {
		return nil
	}
	err := os.MkdirAll(filepath.Dir(p.path), 0o700)
	if err == nil {
		err = atomicfile.Write(p.path, []byte(p.shown+"\n"), 0o600)
	}
	if err != nil {
		return fmt.Errorf("keep the master's fingerprint: %w", err)
	}
	return nil
}
