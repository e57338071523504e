package builtin

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/natron/natron/internal/hashlib"
	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/value"
)

// saltNamespace is the namespace of the UUIDs that Salt's filter makes.
const saltNamespace = "91633ebf-1c86-5e33-935a-28061f4b480e"

func addDigestFilters(t table) {
	for _, name := range []string{"md5", "sha1", "sha256", "sha512"} {
		t.add(name, "", func(c *py.Call) py.Value { return c.Derived(hex.EncodeToString(digest(hashlib.New(c.Name), c.Text()))) })
	}
	t.add("hmac", "shared_secret challenge_hmac", func(c *py.Call) py.Value {
		return value.Bool(hmac.Equal(base64.StdEncoding.AppendEncode(nil, signature(c)), []byte(c.String(1).Text())))
	})
	t.add("hmac_compute", "shared_secret", func(c *py.Call) py.Value { return c.Derived(hex.EncodeToString(signature(c))) })
	t.add("uuid", "", func(c *py.Call) py.Value {
		c.Step(16)
		return c.Derived(uuid.NewSHA1(uuid.MustParse(saltNamespace), []byte(c.Text().Text())).String())
	})
	t.add("base64_encode", "", func(c *py.Call) py.Value {
		return c.Derived(base64.StdEncoding.EncodeToString([]byte(c.Text().Text())))
	})
	t.add("base64_decode", "", base64Decode)
}

func digest(h hash.Hash, s value.String) []byte {
	_, _ = io.WriteString(h, s.Text()) // a hash takes everything
	return h.Sum(nil)
}

func signature(c *py.Call) []byte {
	c.Step(16)
	return digest(hmac.New(sha256.New, []byte(c.String(0).Text())), c.Text())
}

// base64Decode skips what is not of the alphabet, as Python does.
func base64Decode(c *py.Call) py.Value {
	text := strings.Map(func(r rune) rune {
		if isASCIIWord(r) && r != '_' || r == '+' || r == '/' || r == '=' {
			return r
		}
		return -1
	}, c.Text().Text())
	bare := strings.TrimRight(text, "=")
	data, err := base64.RawStdEncoding.DecodeString(bare)
	if err != nil || len(text) < (len(bare)+3)/4*4 {
		c.Failf("the text is not base64, or lacks its padding")
	}
	s := c.Derived(string(data))
	if !utf8.Valid(data) {
		return py.Bytes{String: s}
	}
	return s
}

func isASCIIWord(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_'
}
