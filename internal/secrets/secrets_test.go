package secrets

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/value"
)

func newIdentity(t *testing.T) Identity {
	t.Helper()
	id := IdentityIn(t.TempDir())
	require.NoError(t, id.Ensure())
	return id
}

func encrypt(t *testing.T, plain string, ids ...Identity) string {
	t.Helper()
	var keys []string
	for _, id := range ids {
		key, err := id.PublicKey()
		require.NoError(t, err)
		keys = append(keys, key)
	}
	encrypted, err := Encrypt(plain, keys...)
	require.NoError(t, err)
	return encrypted
}

func TestAnIdentityIsMadeOnce(t *testing.T) {
	dir := t.TempDir()
	id, keys := IdentityIn(dir), make([]string, 4)
	var group sync.WaitGroup
	for i := range keys {
		group.Go(func() {
			if assert.NoError(t, id.Ensure()) {
				keys[i], _ = id.PublicKey()
			}
		})
	}
	group.Wait()
	for _, key := range keys {
		assert.Regexp(t, "^age1", key)
		assert.Equal(t, keys[0], key)
	}
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, files, 1)
	info, err := files[0].Info()
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode())
}

func TestEachRecipientDecrypts(t *testing.T) {
	a, b := newIdentity(t), newIdentity(t)
	const secret = "two\nlines \xff\n"
	encrypted := encrypt(t, secret, a, b)
	assert.Regexp(t, `^natron-age:[\w-]+$`, encrypted)
	for _, id := range []Identity{a, b} {
		plain, err := id.Decrypt(encrypted)
		require.NoError(t, err)
		assert.Equal(t, secret, plain)
	}
	_, err := newIdentity(t).Decrypt(encrypted)
	require.ErrorContains(t, err, "for another key")
	_, err = a.Decrypt(encrypted[:len(encrypted)-4])
	require.ErrorContains(t, err, "cut short")
}

func TestEncryptRefuses(t *testing.T) {
	_, err := Encrypt("", "age1")
	require.ErrorContains(t, err, "empty")
	_, err = Encrypt(strings.Repeat("x", MaxSize+1), "age1")
	require.ErrorContains(t, err, "larger than 1 MiB")
	_, err = Encrypt("x", "AGE-SECRET-KEY-1ABC")
	require.ErrorContains(t, err, "starts with age1")
	assert.NotContains(t, err.Error(), "ABC")
}

func TestDecrypter(t *testing.T) {
	id := newIdentity(t)
	d, encrypted := NewDecrypter(id, ""), encrypt(t, "hunter2", id)
	decrypt := func(parts ...value.String) value.String {
		got, err := d.Decrypt(t.Context(), value.Concat(parts...), false)
		require.NoError(t, err)
		return got
	}
	got := decrypt(value.Str("db://u:"+encrypted+"@"), value.MarkedStr("host", value.Outside))
	assert.Equal(t, "db://u:hunter2@host", got.Text())
	assert.Equal(t, "db://u:********@host", got.String())

	outside := value.MarkedStr(encrypted, value.Outside)
	assert.Equal(t, outside, decrypt(outside))
	_, err := d.Decrypt(t.Context(), value.Concat(value.Str(prefix), outside.Slice(len(prefix), outside.Len())), false)
	require.Error(t, err, "the author's prefix does not vouch for the rest")

	require.NoError(t, os.Remove(string(id)))
	assert.Equal(t, "hunter2", decrypt(value.Str(encrypted)).Text(), "it is decrypted only once")
}

// gpgHome returns a new home with a key, and a way to run gpg in it.
func gpgHome(t *testing.T) (home string, gpg func(stdin string, args ...string) string) {
	t.Helper()
	if _, err := exec.LookPath("gpg"); err != nil {
		t.Skip("gpg is not installed")
	}
	home, err := os.MkdirTemp("", "gpg") //nolint:usetesting // below t.TempDir the path of the agent's socket is too long
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, exec.Command("gpgconf", "--homedir", home, "--kill", "all").Run())
		assert.NoError(t, os.RemoveAll(home))
	})
	gpg = func(stdin string, args ...string) string {
		cmd := exec.Command("gpg", append([]string{"--homedir", home, "--batch", "--armor"}, args...)...)
		cmd.Stdin = strings.NewReader(stdin)
		out, err := cmd.Output()
		require.NoError(t, err, args)
		return string(out)
	}
	gpg("", "--passphrase", "", "--quick-generate-key", "salt", "future-default")
	return home, gpg
}

func TestGPG(t *testing.T) {
	home, gpg := gpgHome(t)
	d, message := NewDecrypter("", home), gpg("hunter2\n", "--encrypt", "-r", "salt")
	for text, want := range map[string]string{
		message: "hunter2",
		strings.ReplaceAll(strings.TrimSpace(message), "\n", `\n`): "hunter2",
		"a " + message + "b " + message:                            "a hunter2\n\nb hunter2",
	} {
		got, err := d.Decrypt(t.Context(), value.Str(text), true)
		require.NoError(t, err)
		assert.Equal(t, want, got.Text())
		assert.NotContains(t, got.String(), "hunter2")
	}
	for gpg, text := range map[bool]value.String{false: value.Str(message), true: value.MarkedStr(message, value.Outside)} {
		got, err := d.Decrypt(t.Context(), text, gpg)
		require.NoError(t, err)
		assert.Equal(t, text, got)
	}
	_, err := d.Decrypt(t.Context(), value.Str(message[:80]), true)
	require.ErrorContains(t, err, "is missing")
	_, err = d.Decrypt(t.Context(), value.Str(pgpBegin+"\n\nAAAA\n"+pgpEnd), true)
	require.ErrorContains(t, err, "gpg_keydir is "+home)
	_, err = NewDecrypter("", home+"/none").Decrypt(t.Context(), value.Str(message), true)
	require.ErrorContains(t, err, "gpg_keydir: ")
}
