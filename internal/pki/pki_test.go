package pki

import (
	"crypto/ed25519"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOpenSaysWhatIsWrongWithAKey(t *testing.T) {
	otherKind, err := encodeKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	require.NoError(t, err)
	for says, key := range map[string][]byte{
		"ca.key is not PEM$":           []byte("text"),
		"ca.key is not a PKCS8 key: .": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("text")}),
		"ca.key is not an ECDSA key$":  otherKind,
	} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, KeyFile), key, 0o600))
		_, err := Open(dir)
		require.Error(t, err)
		assert.Regexp(t, says, err.Error())
	}
}
