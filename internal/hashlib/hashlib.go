// Package hashlib has the digests that Salt's files ask for, by the names that Python gives them.
package hashlib

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"hash"
)

// Names lists the digests, the shortest first.
func Names() []string { return []string{"md5", "sha1", "sha224", "sha256", "sha384", "sha512"} }

// New returns nil for a name that is not among the [Names].
func New(name string) hash.Hash {
	switch name {
	case "md5":
		return md5.New()
	case "sha1":
		return sha1.New()
	case "sha224":
		return sha256.New224()
	case "sha256":
		return sha256.New()
	case "sha384":
		return sha512.New384()
	case "sha512":
		return sha512.New()
	}
	return nil
}
