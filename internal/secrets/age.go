// Package secrets encrypts values for pillar files, and decrypts them there:
// natron's own, which are age files on one line, and Salt's OpenPGP messages.
//
// What is decrypted is marked as a secret. Outside text is never decrypted, so
// a grain or an event cannot have the master open a value that it has copied.
package secrets

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"filippo.io/age"

	"github.com/natron/natron/internal/atomicfile"
)

const (
	// prefix starts an encrypted value. Neither it nor the base64url after it needs quotes in YAML.
	prefix = "natron-age:"
	// MaxSize is the size of the largest secret.
	MaxSize = 1 << 20
)

// Identity is the path of a file of age keys. All of them decrypt, and new
// values are encrypted for the first.
type Identity string

// IdentityIn returns the identity that belongs in a PKI directory.
func IdentityIn(dir string) Identity { return Identity(filepath.Join(dir, "age.key")) }

// Ensure makes the file if there is none. Of two processes that both try, one wins.
func (id Identity) Ensure() error {
	path := string(id)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	key, err := age.GenerateX25519Identity()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := path + "." + rand.Text()
	if err := atomicfile.Write(draft, fmt.Appendf(nil, "# public key: %s\n%s\n", key.Recipient(), key), 0o600); err != nil {
		return err
	}
	defer os.Remove(draft)
	if err := os.Link(draft, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (id Identity) keys() ([]age.Identity, error) {
	text, err := os.ReadFile(string(id))
	if err != nil {
		return nil, fmt.Errorf("read the key: %w", err)
	}
	keys, err := age.ParseIdentities(bytes.NewReader(text))
	if err != nil { // which may quote the key
		return nil, fmt.Errorf("%s is not a file of age keys; restore it from a backup", id)
	}
	return keys, nil
}

// PublicKey returns the key to encrypt for.
func (id Identity) PublicKey() (string, error) {
	keys, err := id.keys()
	if err != nil {
		return "", err
	}
	switch key := keys[0].(type) {
	case *age.X25519Identity:
		return key.Recipient().String(), nil
	case *age.HybridIdentity:
		return key.Recipient().String(), nil
	}
	return "", fmt.Errorf("the first key in %s has no public key", id)
}

// Decrypt opens a value that [Encrypt] made.
func (id Identity) Decrypt(encrypted string) (string, error) {
	encoded, ok := strings.CutPrefix(encrypted, prefix)
	if !ok {
		return "", fmt.Errorf("an encrypted value starts with %q", prefix)
	}
	keys, err := id.keys()
	if err != nil {
		return "", err
	}
	var plain []byte
	r, err := age.Decrypt(base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(encoded)), keys...)
	if err == nil {
		plain, err = io.ReadAll(r)
	}
	if _, foreign := errors.AsType[*age.NoIdentityMatchError](err); foreign {
		return "", fmt.Errorf("it was encrypted for another key than %s", id)
	}
	if err != nil {
		return "", errors.New("it is damaged or cut short; paste the whole line that `natron secret encrypt` printed")
	}
	return string(plain), nil
}

// Encrypt returns one line that any of the public keys' identities can decrypt.
func Encrypt(plain string, publicKeys ...string) (string, error) {
	switch {
	case plain == "":
		return "", errors.New("the secret is empty")
	case len(plain) > MaxSize:
		return "", fmt.Errorf("the secret is larger than %d MiB", MaxSize>>20)
	}
	recipients, err := age.ParseRecipients(strings.NewReader(strings.Join(publicKeys, "\n")))
	if err != nil { // which may quote a private key that was given by mistake
		return "", errors.New("a public key starts with age1, as `natron secret public-key` prints it")
	}
	var file bytes.Buffer
	w, err := age.Encrypt(&file, recipients...)
	if err != nil {
		return "", err
	}
	if _, err := io.WriteString(w, plain); err != nil {
		return "", err
	}
	if err := w.Close(); err != nil {
		return "", err
	}
	return prefix + base64.RawURLEncoding.EncodeToString(file.Bytes()), nil
}
