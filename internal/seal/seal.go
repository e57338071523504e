// Package seal keeps the key with which secrets are encrypted on disk.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/natron/natron/internal/atomicfile"
)

const keySize = 32

// Open returns AES-256-GCM under the key in the file, which it makes if there is none.
func Open(path string) (cipher.AEAD, error) {
	text, err := Keep(path, func() ([]byte, error) {
		key := make([]byte, keySize)
		rand.Read(key)
		return []byte(hex.EncodeToString(key) + "\n"), nil
	})
	if err != nil {
		return nil, err
	}
	key, err := hex.DecodeString(strings.TrimSpace(string(text)))
	if err != nil || len(key) != keySize {
		return nil, fmt.Errorf("%s is not a key of %d hex digits; restore it from a backup", path, 2*keySize)
	}
	return New(key)
}

// New returns AES-256-GCM under a key.
func New(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// Keep returns what a private file holds. If there is no such file it first
// stores what create makes, durably and for its owner's eyes only.
func Keep(path string, create func() ([]byte, error)) ([]byte, error) {
	data, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	if data, err = create(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return data, atomicfile.Write(path, data, 0o600)
}
