package sysctl

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/value"
)

const settingsDir = "/proc/sys"

var keyName = lazy.Regexp(`^\w[\w./:@+-]*$`)

// swapSeparators turns a dotted name into a path and back. In a dotted name, a
// slash stands for a dot, as in net.ipv4.conf.eth0/100.forwarding.
func swapSeparators(s string) string { return strings.NewReplacer(".", "/", "/", ".").Replace(s) }

// keyPath returns a setting's path below /proc/sys. As in sysctl.d(5), a name
// whose first separator is a slash is one already.
func keyPath(name string) string {
	if i := strings.IndexAny(name, "./"); i >= 0 && name[i] == '/' {
		return name
	}
	return swapSeparators(name)
}

// setting is one of the kernel's settings.
type setting struct{ name, file string }

func (f *family) setting(name value.String) (setting, error) {
	relative := keyPath(name.Text())
	if !keyName().MatchString(name.Text()) || !fs.ValidPath(relative) {
		return setting{}, fmt.Errorf("%q is not the name of a kernel setting", name)
	}
	return setting{name.Text(), f.host.File(path.Join(settingsDir, relative))}, nil
}

func (s setting) read() (string, error) {
	text, err := os.ReadFile(s.file)
	return strings.TrimSuffix(string(text), "\n"), s.explain(err)
}

func (s setting) write(text string) error {
	file, err := os.OpenFile(s.file, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return s.explain(err)
	}
	_, err = file.WriteString(text + "\n")
	return s.explain(errors.Join(err, file.Close()))
}

func (s setting) explain(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the kernel has no setting %s: %w", s.name, fs.ErrNotExist)
	}
	return err
}

// live returns every setting that can be read.
func (f *family) live() (value.Map, error) {
	var all value.MapBuilder
	dir := os.DirFS(f.host.File(settingsDir))
	err := fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil && name == "." {
			return fmt.Errorf("read %s: %w", settingsDir, err)
		}
		// Reading stat_refresh makes the kernel do work, so sysctl(8) skips it too.
		if err != nil || entry.IsDir() || name == "vm/stat_refresh" {
			return nil
		}
		if text, err := fs.ReadFile(dir, name); err == nil {
			all.Put(host.Text(swapSeparators(name)), host.Text(strings.TrimSuffix(string(text), "\n")))
		}
		return nil
	})
	return all.Map(), err
}

// same compares values word by word, as the kernel prints tabs between numbers.
func same(a, b string) bool {
	return strings.Join(strings.Fields(a), " ") == strings.Join(strings.Fields(b), " ")
}
