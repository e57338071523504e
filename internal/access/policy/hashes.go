package policy

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"strings"

	"golang.org/x/crypto/bcrypt"
)

func matchHtpasswd(password, stored string) (bool, error) {
	switch {
	case strings.HasPrefix(stored, "$2"):
		return bcrypt.CompareHashAndPassword([]byte(stored), []byte(password)) == nil, nil
	case strings.HasPrefix(stored, apr1Mark):
		salt, _, _ := strings.Cut(stored[len(apr1Mark):], "$")
		return Same(apr1(password, salt), stored), nil
	case strings.HasPrefix(stored, "{SHA}"):
		sum := sha1.Sum([]byte(password))
		return Same("{SHA}"+base64.StdEncoding.EncodeToString(sum[:]), stored), nil
	}
	return false, errors.New("the user's hash is not bcrypt, apr1 or SHA-1; make it anew with htpasswd -B")
}

func digestMatcher(name string) (func(password, stored string) (bool, error), error) {
	if name == "plaintext" {
		return func(password, stored string) (bool, error) { return Same(password, stored), nil }, nil
	}
	newHash, ok := map[string]func() hash.Hash{"md5": md5.New, "sha256": sha256.New, "sha512": sha512.New}[name]
	if !ok {
		return nil, fmt.Errorf("^hashtype is %q, and must be plaintext, md5, sha256 or sha512", name)
	}
	return func(password, stored string) (bool, error) {
		h := newHash()
		h.Write([]byte(password))
		return Same(hex.EncodeToString(h.Sum(nil)), strings.ToLower(stored)), nil
	}, nil
}

const apr1Mark = "$apr1$"

// apr1 is Apache's variant of MD5 crypt, which htpasswd writes unless told otherwise.
func apr1(password, salt string) string {
	sum := func(text string) string { s := md5.Sum([]byte(text)); return string(s[:]) }
	pick := func(first bool, a, b string) string {
		if first {
			return a
		}
		return b
	}
	var seed strings.Builder
	seed.WriteString(password + apr1Mark + salt + strings.Repeat(sum(password+salt+password), len(password)/md5.Size+1)[:len(password)])
	for n := len(password); n > 0; n >>= 1 {
		seed.WriteString(pick(n&1 == 1, "\x00", password[:1]))
	}
	d := sum(seed.String())
	for i := range 1000 {
		d = sum(pick(i%2 == 1, password, d) + pick(i%3 > 0, salt, "") + pick(i%7 > 0, password, "") + pick(i%2 == 1, d, password))
	}
	const digits = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	out := []byte(apr1Mark + salt + "$")
	for _, group := range [][]int{{0, 6, 12}, {1, 7, 13}, {2, 8, 14}, {3, 9, 15}, {4, 10, 5}, {11}} {
		bits := 0
		for _, i := range group {
			bits = bits<<8 | int(d[i])
		}
		for range len(group) + 1 {
			out, bits = append(out, digits[bits&63]), bits>>6
		}
	}
	return string(out)
}
