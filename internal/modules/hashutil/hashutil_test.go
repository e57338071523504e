package hashutil

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/value"
)

func TestFunctions(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("file", []byte("a"), 0o600))
	call := calltest.NewCall(Functions()...)
	calltest.Script(t, call, `
		hashutil.md5_digest(a) => 0cc175b9c0f1b6a831c399e269772661
		hashutil.digest_file(file, sha1) => 86f7e437faa5a7fce15d1ddcb9eaeaea377667b8
		hashutil.digest_file(«../file») !! outside text
		hashutil.digest_file(.) !! not a regular file
		hashutil.digest(a, crc) !! unknown algorithm
		hashutil.base64_encodestring(`+strings.Repeat("a", 58)+`) => "`+strings.Repeat("YWFh", 19)+`\nYQ==\n"
		hashutil.base64_decodestring("YW\nI=\n") => ab
		hashutil.base64_b64decode(YQ) !! illegal base64
		hashutil.hmac_compute(body, key) => 515aae133b435d4000956731f68ae5cf5eb85d4f0dc6a546d2bfcd3595ec1ae1
		hashutil.hmac_signature(body, key, UVquEztDXUAAlWcx9orlz164XU8NxqVG0r/NNZXsGuE=) => true
		hashutil.hmac_signature(body, other, UVquEztDXUAAlWcx9orlz164XU8NxqVG0r/NNZXsGuE=) => false
		hashutil.github_signature(body, key, sha256=515aae133b435d4000956731f68ae5cf5eb85d4f0dc6a546d2bfcd3595ec1ae1) => true
		hashutil.github_signature(body, key, sha256=) => false
		hashutil.github_signature(body, key, junk) => false
	`)
	assert.Equal(t, value.MarkedStr("a", value.Outside), calltest.Value(t, call, "hashutil.base64_b64decode(«YQ==»)"))
}
