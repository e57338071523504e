// Package pki is the master's own certificate authority, with which clients of the
// bus know that they speak to this master, and those clients' keys and pins. A relay
// has an authority of its own.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/natron/natron/internal/seal"
)

const (
	// ServerName is in the certificate of every master, whatever its address.
	ServerName = "natron-master"
)

// The authority's files, in the directory of keys.
const (
	CertFile = "ca.crt"
	KeyFile  = "ca.key"
)

// Authority signs the master's certificate.
type Authority struct{ pair tls.Certificate }

// Open reads the authority in dir, and makes it if there is none.
func Open(dir string) (*Authority, error) {
	keyPEM, err := seal.Keep(filepath.Join(dir, KeyFile), newKey)
	if err != nil {
		return nil, err
	}
	certPEM, err := seal.Keep(filepath.Join(dir, CertFile), func() ([]byte, error) { return selfSign(keyPEM) })
	if err != nil {
		return nil, fmt.Errorf("the certificate authority in %s: %w", dir, err)
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return nil, fmt.Errorf("the certificate authority in %s: %w", dir, err)
	}
	return &Authority{pair}, nil
}

func newKey() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	return encodeKey(key)
}

func encodeKey(key crypto.PrivateKey) ([]byte, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
}

func selfSign(keyPEM []byte) ([]byte, error) {
	block, _ := pem.Decode(keyPEM)
	if block == nil {
		return nil, errors.New("ca.key is not PEM")
	}
	parsed, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("ca.key is not a PKCS8 key: %w", err)
	}
	key, ok := parsed.(*ecdsa.PrivateKey)
	if !ok {
		return nil, errors.New("ca.key is not an ECDSA key")
	}
	der, err := signOwn(key)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), err
}

func signOwn(key crypto.Signer) ([]byte, error) {
	cert := Template("natron master CA")
	cert.IsCA, cert.BasicConstraintsValid, cert.KeyUsage = true, true, x509.KeyUsageCertSign
	return x509.CreateCertificate(rand.Reader, cert, cert, key.Public(), key)
}

// FromKey returns the authority that has a key.
func FromKey(key crypto.Signer) (*Authority, error) {
	der, err := signOwn(key)
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(der)
	return &Authority{tls.Certificate{PrivateKey: key, Leaf: cert}}, err
}

// Template returns a certificate that is valid for ever. Trust rests on the pinned key and not on dates, so neither an expiry nor a
// machine that boots with its clock unset can cut a fleet off.
func Template(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
	}
}

// Fingerprint returns the authority's fingerprint, as master_finger takes it.
func (a *Authority) Fingerprint() string { return Fingerprint(a.pair.Leaf.RawSubjectPublicKeyInfo) }

// Fingerprint spells the SHA-256 of a public key as Salt does: hex pairs with colons.
func Fingerprint(key []byte) string {
	return strings.ReplaceAll(fmt.Sprintf("% x", sha256.Sum256(key)), " ", ":")
}

// ServerConfig returns a TLS configuration with a fresh certificate for this
// machine's names and addresses. The chain includes the authority.
func (a *Authority) ServerConfig() (*tls.Config, error) {
	hosts := []string{"localhost"}
	if host, err := os.Hostname(); err == nil {
		hosts = append(hosts, host)
	}
	addrs, _ := net.InterfaceAddrs() // without them the names above still serve
	for _, addr := range addrs {
		if network, ok := addr.(*net.IPNet); ok {
			hosts = append(hosts, network.IP.String())
		}
	}
	chain, err := a.issue(hosts)
	return &tls.Config{Certificates: []tls.Certificate{chain}, MinVersion: tls.VersionTLS12}, err
}

// ServerPEM returns a fresh chain and its key, for a server on other machines.
func (a *Authority) ServerPEM(hosts []string) (chainPEM, keyPEM []byte, err error) {
	chain, err := a.issue(hosts)
	if err != nil {
		return nil, nil, err
	}
	for _, der := range chain.Certificate {
		chainPEM = append(chainPEM, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	keyPEM, err = encodeKey(chain.PrivateKey)
	return chainPEM, keyPEM, err
}

// ClientConfig returns a TLS configuration that trusts the servers of this authority.
func (a *Authority) ClientConfig() *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(a.pair.Leaf)
	return &tls.Config{RootCAs: roots, ServerName: ServerName, MinVersion: tls.VersionTLS12}
}

func (a *Authority) issue(hosts []string) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	cert := Template(ServerName)
	cert.KeyUsage, cert.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	cert.DNSNames = []string{ServerName}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			cert.IPAddresses = append(cert.IPAddresses, ip)
		} else if !strings.ContainsFunc(host, func(r rune) bool { return r > '~' }) {
			cert.DNSNames = append(cert.DNSNames, host)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, cert, a.pair.Leaf, key.Public(), a.pair.PrivateKey)
	return tls.Certificate{Certificate: [][]byte{der, a.pair.Leaf.Raw}, PrivateKey: key}, err
}
