package file

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/natron/natron/internal/modules/file/pyre"
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/value"
)

func fileExists(_ context.Context, s step, _ pathArgs) (value.Value, error) {
	info, err := os.Stat(s.path)
	return value.Bool(err == nil && info.Mode().IsRegular()), nil
}

func directoryExists(_ context.Context, s step, _ pathArgs) (value.Value, error) {
	return value.Bool(isDir(s.path)), nil
}

func linkExists(_ context.Context, s step, _ pathArgs) (value.Value, error) {
	info, _ := os.Lstat(s.path)
	return value.Bool(isLink(info)), nil
}

type readArgs struct {
	pathArgs
	Binary bool `arg:"binary" help:"keep CRLF line endings"`
}

func read(_ context.Context, s step, a readArgs) (value.Value, error) {
	text, err := readText(s.path)
	if !a.Binary {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	return value.Str(text), err
}

type readLinkArgs struct {
	pathArgs
	Canonicalize bool `arg:"canonicalize" help:"follow every link, and return an absolute path"`
}

func readLink(_ context.Context, s step, a readLinkArgs) (value.Value, error) {
	target, err := os.Readlink(s.path)
	if err == nil && a.Canonicalize {
		target, err = realPath(s.path)
	}
	return value.Str(target), err
}

func realPath(path string) (string, error) {
	path, err := resolve(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func readDir(_ context.Context, s step, _ pathArgs) (value.Value, error) {
	entries, err := os.ReadDir(s.path)
	names := []string{".", ".."}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return value.Strings(names...), err
}

type followArgs struct {
	FollowSymlinks bool `arg:"follow_symlinks" default:"true" help:"describe what a link leads to"`
}

type statsArgs struct {
	pathArgs
	HashType string `arg:"hash_type" help:"also give the file's hash of this type, as sum"`
	followArgs
}

func stats(_ context.Context, s step, a statsArgs) (value.Value, error) {
	described, err := describe(s.path, a.FollowSymlinks)
	if err != nil || a.HashType == "" {
		return described, err
	}
	sum, err := hashFile(s.path, a.HashType)
	return described.With("sum", value.Str(sum)), err
}

type statFieldArgs struct {
	pathArgs
	followArgs
}

func statField(name string) moduleFunc[statFieldArgs] {
	return func(_ context.Context, s step, a statFieldArgs) (value.Value, error) {
		described, err := describe(s.path, a.FollowSymlinks)
		return described.Get(name), err
	}
}

// describe takes a link that leads nowhere as itself. It asks unix, whose names
// for the times are the same on every system.
func describe(path string, follow bool) (value.Map, error) {
	var st unix.Stat_t
	if !follow || unix.Stat(path, &st) != nil {
		if err := unix.Lstat(path, &st); err != nil {
			return value.Map{}, pathError("stat", path, err)
		}
	}
	target, err := realPath(path)
	if err != nil {
		target = path
	}
	seconds := func(t unix.Timespec) value.Value { return value.Float(float64(t.Sec) + float64(t.Nsec)/1e9) }
	_, kind := kindOf(int(st.Mode))
	return value.NewMap(
		value.F("inode", value.Int(st.Ino)),
		value.F("uid", value.Int(st.Uid)),
		value.F("gid", value.Int(st.Gid)),
		value.F("group", groupName(int(st.Gid))),
		value.F("user", userName(int(st.Uid))),
		value.F("atime", seconds(st.Atim)),
		value.F("mtime", seconds(st.Mtim)),
		value.F("ctime", seconds(st.Ctim)),
		value.F("size", value.Int(st.Size)),
		field("mode", mode(st.Mode&0o7777).String()),
		field("type", kind),
		field("target", target),
	), nil
}

// kindOf names the type in a raw mode as file.find does, and as file.stats does.
func kindOf(raw int) (letter, word string) {
	switch raw & unix.S_IFMT {
	case unix.S_IFDIR:
		return "d", "dir"
	case unix.S_IFLNK:
		return "l", "link"
	case unix.S_IFCHR:
		return "c", "char"
	case unix.S_IFBLK:
		return "b", "block"
	case unix.S_IFIFO:
		return "p", "pipe"
	case unix.S_IFSOCK:
		return "s", "socket"
	}
	return "f", "file"
}

type hashArgs struct {
	pathArgs
	Form      string `arg:"form" default:"sha256" help:"md5, sha1, sha224, sha256, sha384 or sha512"`
	ChunkSize int    `arg:"chunk_size" help:"has no effect"`
}

func getHash(_ context.Context, s step, a hashArgs) (value.Value, error) {
	sum, err := hashFile(s.path, a.Form)
	return value.Str(sum), err
}

func hashFile(path, typ string) (string, error) {
	f, err := source.OpenRegular(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	digest, err := source.Sum(f, typ)
	return digest.Hex, err
}

type searchArgs struct {
	pathArgs
	Pattern value.String `arg:"pattern,required" help:"a regular expression in Python's syntax"`
	flagArgs
	IgnoreIfMissing bool `arg:"ignore_if_missing" help:"return False if the file does not exist"`
	Multiline       bool `arg:"multiline" help:"add MULTILINE to the flags"`
}

func search(_ context.Context, s step, a searchArgs) (value.Value, error) {
	var more pyre.Flags
	if a.Multiline {
		more = pyre.Multiline
	}
	re, err := a.compile(a.Pattern, more)
	if err != nil {
		return nil, err
	}
	text, err := readText(s.path)
	if err != nil {
		return falseIfMissing(err, a.IgnoreIfMissing)
	}
	if !mentionsCR(a.Pattern) {
		text = styleOf(text).strip(text)
	}
	found, err := re.Search(text)
	return value.Bool(found), err
}

type containsArgs struct {
	pathArgs
	Text string `arg:"text,required" help:"the text, less any space around it"`
}

func contains(_ context.Context, s step, a containsArgs) (value.Value, error) {
	text, err := readText(s.path)
	if err != nil {
		return falseIfMissing(err, true)
	}
	return value.Bool(strings.Contains(text, strings.TrimSpace(a.Text))), nil
}

func falseIfMissing(err error, allowed bool) (value.Value, error) {
	if allowed && isMissing(err) {
		return value.Bool(false), nil
	}
	return nil, err
}
