package pillar

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/secrets"
	"github.com/natron/natron/value"
)

const secretTree = "-- base/top.sls --\nbase: {'*': [db]}\n"

func (b *bench) encrypt(plain string) string {
	b.t.Helper()
	id := secrets.IdentityIn(b.Settings.PKIDir())
	require.NoError(b.t, id.Ensure())
	key, err := id.PublicKey()
	require.NoError(b.t, err)
	encrypted, err := secrets.Encrypt(plain, key)
	require.NoError(b.t, err)
	return encrypted
}

func TestSecretsDecryptButNotOutOfGrains(t *testing.T) {
	b := newBench(t, secretTree)
	encrypted := b.encrypt("0123")
	b.write("base/db.sls", "db: {pins: ["+encrypted+"]}\nstolen: {{ grains.stolen }}\n")
	got, err := b.try(Request{Grains: value.NewMap(value.F("stolen", value.Str(encrypted)))})
	require.NoError(t, err)
	assert.Equal(t, value.NewList(value.MarkedStr("0123", value.Secret)), got.Get("db").(value.Map).Get("pins"))
	assert.Equal(t, encrypted, got.Get("stolen").(value.String).Text())
}

func TestASecretThatDoesNotDecryptNamesItsPlace(t *testing.T) {
	b := newBench(t, secretTree)
	for text, want := range map[string]string{
		"db:\n  user: app\n  password: " + b.encrypt("x")[:90]:                                 "db.sls:3: the value of db:password does not decrypt: it is damaged",
		"#!jinja|yaml|gpg\nkey: |\n  -----BEGIN PGP MESSAGE-----\n  -----END PGP MESSAGE-----": "db.sls:2: the value of key does not decrypt: gpg_keydir: stat " + filepath.Join(b.dir, "gpgkeys"),
	} {
		b.write("base/db.sls", text)
		_, err := b.try(Request{})
		assert.ErrorContains(t, err, want)
	}
}

func TestASlowStackKeepsItsSecretsOffTheDisk(t *testing.T) {
	b := newBench(t, "ext_pillar: [{stack: stack.cfg}]\n-- stack.cfg --\ndb.yml\n")
	b.write("db.yml", "password: "+b.encrypt("hunter2"))
	b.slow = 0
	b.want(Request{}, "{password: '********'}")
	_, err := os.Stat(b.answers.path(slot{"web1", 0}))
	assert.ErrorIs(t, err, os.ErrNotExist)
}
