package sysctl

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/natron/natron/internal/atomicfile"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/value"
)

const byteOrderMark = "\ufeff"

// config is a file in the format of sysctl.conf(5).
type config struct {
	path, text string
	// info is nil if the file does not exist.
	info fs.FileInfo
}

func (f *family) config(given value.String) (config, error) {
	path, err := guard.Path(given)
	switch {
	case err != nil:
		return config{}, err
	case path == "" && f.host.HasSystemd():
		path = "/etc/sysctl.d/99-salt.conf"
	case path == "":
		path = "/etc/sysctl.conf"
	case !filepath.IsAbs(path):
		return config{}, fmt.Errorf("%q is not an absolute path", given)
	}
	return readConfig(f.host.File(path))
}

func readConfig(path string) (config, error) {
	// Debian links a file of sysctl.d to sysctl.conf, and the link has to stay.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	c := config{path: path}
	file, err := source.OpenRegular(path)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	if err != nil {
		return c, err
	}
	defer file.Close()
	if c.info, err = file.Stat(); err != nil {
		return c, err
	}
	c.text, err = source.ReadText(file)
	return c, err
}

// assignment reads a line. A dash before the name only asks that a failure be ignored.
func assignment(line string) (name, text string, ok bool) {
	name, text, ok = strings.Cut(strings.TrimSpace(strings.TrimPrefix(line, byteOrderMark)), "=")
	if !ok || strings.HasPrefix(name, "#") || strings.HasPrefix(name, ";") {
		return "", "", false
	}
	return strings.TrimSpace(strings.TrimPrefix(name, "-")), strings.TrimSpace(text), true
}

// with returns the file's text with every assignment of name set to want, or with one added.
func (c config) with(name, want string) string {
	ending := "\n"
	if strings.Contains(c.text, "\r\n") {
		ending = "\r\n"
	}
	var b strings.Builder
	found := false
	for line := range strings.Lines(c.text) {
		if key, text, ok := assignment(line); ok && keyPath(key) == keyPath(name) {
			found = true
			if !same(text, want) {
				lead, _, _ := strings.Cut(line, key)
				line = lead + key + " = " + want + ending
			}
		}
		b.WriteString(line)
	}
	if found {
		return b.String()
	}
	if c.text != "" && !strings.HasSuffix(c.text, "\n") {
		b.WriteString(ending)
	}
	return b.String() + name + " = " + want + ending
}

// replace writes the file atomically, keeping its mode and owner.
func (c config) replace(text string) error {
	if c.info == nil {
		if err := os.MkdirAll(filepath.Dir(c.path), 0o755); err != nil {
			return err
		}
		return atomicfile.Write(c.path, []byte(text), 0o644)
	}
	file, err := atomicfile.Create(c.path, 0o600)
	if err != nil {
		return err
	}
	defer file.Discard()
	owner := c.info.Sys().(*syscall.Stat_t)
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Chown(int(owner.Uid), int(owner.Gid)), file.Chmod(c.info.Mode().Perm())); err != nil {
		return err
	}
	return file.Commit()
}
