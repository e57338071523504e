// Package fileserver brings the master's file tree to minions.
//
// Every read asks the master, so an edit shows at once, and names the SHA-256 of
// what the minion has, so that only changes cross. A small file comes in that
// round trip. A large one comes in parts, straight to the minion's disk. Nothing
// in the minion's cache is trusted before it is hashed, so the cache needs no
// syncing, and survives any crash or damage.
//
// The master keeps no state about a transfer, and tells no minion its paths.
package fileserver

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"path"

	"github.com/natron/natron/internal/wire"
)

// partSize is the size of a part, and of the largest file that counts as small.
const partSize = 256 << 10

const (
	statFile  wire.Method[ref, version]          = "file-stat"
	hashFile  wire.Method[ref, description]      = "file-hash"
	getFile   wire.Method[getRequest, getAnswer] = "file-get"
	getPart   wire.Method[partRequest, part]     = "file-part"
	listFiles wire.Method[ref, listing]          = "file-list"
	listDirs  wire.Method[ref, listing]          = "file-dirs"
	probeDir  wire.Method[ref, presence]         = "file-is-dir"
	globFiles wire.Method[ref, listing]          = "file-glob"
	listEnvs  wire.Method[wire.Nothing, listing] = "file-envs"
)

type presence struct {
	Found bool `pack:"found"`
}

// ref names a file, a directory or a pattern.
type ref struct {
	Env  string `pack:"env"`
	Name string `pack:"name"`
}

func newRef(env, name string) ref {
	if env == "" {
		env = "base"
	}
	return ref{env, path.Clean(name)}
}

// String returns all that a minion knows of a file's place.
func (r ref) String() string {
	if r.Env == "base" {
		return "salt://" + r.Name
	}
	return "salt://" + r.Name + "?saltenv=" + r.Env
}

// version is what a stat tells of a file. It reveals most edits early, and the
// hash reveals the rest.
type version struct {
	Size     int64       `pack:"size"`
	Modified int64       `pack:"modified"`
	Mode     fs.FileMode `pack:"mode"`
}

type description struct {
	Version version `pack:"version"`
	SHA256  string  `pack:"sha256"`
}

func (d description) small() bool { return d.Version.Size <= partSize }

type getRequest struct {
	File ref `pack:"file"`
	// Have is the hash of the minion's copy.
	Have string `pack:"have"`
}

type getAnswer struct {
	File description `pack:"file"`
	// Data is the content, if the file is small and is not what the minion has.
	Data []byte `pack:"data"`
}

type partRequest struct {
	File    ref     `pack:"file"`
	Version version `pack:"version"`
	Offset  int64   `pack:"offset"`
}

type part struct {
	// Data is empty if the file no longer has the version.
	Data []byte `pack:"data"`
}

type listing struct {
	Names []string `pack:"names"`
}

func sum(data []byte) string {
	digest := sha256.Sum256(data)
	return hex.EncodeToString(digest[:])
}
