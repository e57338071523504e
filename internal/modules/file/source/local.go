package source

import (
	"crypto/x509"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/value"
)

// OpenRegular opens a regular file. It refuses others, as a pipe or a device
// could keep its reader for ever.
func OpenRegular(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.Open(path)
}

// OpenLocal is [OpenRegular] for a path that an argument gives, which outside text may not bend.
func OpenLocal(name value.String) (*os.File, error) {
	path, err := guard.Path(name)
	if err != nil {
		return nil, err
	}
	var secrets guard.Secrets
	secrets.Add(name)
	f, err := OpenRegular(path)
	return f, secrets.Mask(err)
}

// ReadText reads at most [MaxText] bytes, and fails if there are more.
func ReadText(r io.Reader) (string, error) {
	var text strings.Builder
	n, err := io.Copy(&text, io.LimitReader(r, MaxText+1))
	if n > MaxText {
		return "", fmt.Errorf("the file is larger than %d MiB, the limit for text", MaxText>>20)
	}
	return text.String(), err
}

// ReadLocal is [OpenLocal], and then [ReadText].
func ReadLocal(name value.String) ([]byte, error) {
	f, err := OpenLocal(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := ReadText(f)
	return []byte(text), err
}

// CABundle returns the certificates in the file that the argument ca_bundle
// names. If that is empty it returns nil, which to TLS means the system's.
func CABundle(name value.String) (*x509.CertPool, error) {
	if name.Len() == 0 {
		return nil, nil
	}
	pem, err := ReadLocal(name)
	if err != nil {
		return nil, fmt.Errorf("ca_bundle: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("ca_bundle: %s holds no certificate", name)
	}
	return roots, nil
}
