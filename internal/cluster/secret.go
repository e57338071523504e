package cluster

import (
	"bytes"
	"crypto/cipher"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"
	"os"

	"github.com/nats-io/nkeys"

	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/pki"
	"github.com/natron/natron/internal/seal"
)

const (
	// minSecret keeps a secret from being guessed, which anyone who has seen a master's certificate could try at leisure.
	minSecret = 32
	// routeName is in the certificate that masters show each other.
	routeName = "natron-cluster"
)

// Secret is what the masters of a cluster are given in common. All else that they prove themselves with follows from it.
type Secret struct{ text []byte }

// ReadSecret reads a secret from a file.
func ReadSecret(path string) (Secret, error) {
	const advice = "put the same random text in it on each master, such as that of `openssl rand -hex 32`"
	data, err := os.ReadFile(path)
	if err != nil {
		return Secret{}, fmt.Errorf("%w; %s", err, advice)
	}
	text := bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	if len(text) < minSecret {
		return Secret{}, fmt.Errorf("%s has %d characters, and needs at least %d; %s", path, len(text), minSecret, advice)
	}
	return Secret{text}, nil
}

func (s Secret) derive(purpose string) []byte {
	key, err := hkdf.Key(sha256.New, s.text, nil, "natron cluster "+purpose, 32)
	if err != nil {
		panic(err) // only for a length that SHA-256 cannot give
	}
	return key
}

// RouteTLS returns the configuration for both ends of a connection between masters. Each
// makes the very same certificate, and trusts no other.
func (s Secret) RouteTLS() (*tls.Config, error) {
	key := ed25519.NewKeyFromSeed(s.derive("routes"))
	template := pki.Template(routeName)
	template.SerialNumber, template.DNSNames, template.KeyUsage = big.NewInt(1), []string{routeName}, x509.KeyUsageDigitalSignature
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(cert)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}, ServerName: routeName,
		RootCAs: trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert, MinVersion: tls.VersionTLS13,
	}, nil
}

// Logins returns the keys with which masters use NATS servers that are not their own.
func (s Secret) Logins() (keys bus.Keys, err error) {
	var errs [3]error
	keys.Master, errs[0] = nkeys.FromRawSeed(nkeys.PrefixByteUser, s.derive("master"))
	keys.System, errs[1] = nkeys.FromRawSeed(nkeys.PrefixByteUser, s.derive("system"))
	keys.Issuer, errs[2] = nkeys.FromRawSeed(nkeys.PrefixByteAccount, s.derive("issuer"))
	return keys, errors.Join(errs[:]...)
}

// Authority returns the one that signs the certificates of those servers. It cannot be among the cluster's keys, which they hold.
func (s Secret) Authority() (*pki.Authority, error) {
	return pki.FromKey(ed25519.NewKeyFromSeed(s.derive("servers")))
}

func (s Secret) seal() (cipher.AEAD, error) { return seal.New(s.derive("keys")) }
