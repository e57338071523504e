package beacons

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/regex"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

// watched is one of the files of an inotify beacon.
type watched struct {
	path             string
	mask             uint32
	recurse, autoAdd bool
	excluded         []func(path string) bool

	descriptor int // of the watch on path itself, or 0
}

// changes names the bits that an event can have.
func changes() map[string]uint32 {
	return map[string]uint32{
		"access": unix.IN_ACCESS, "attrib": unix.IN_ATTRIB, "close_nowrite": unix.IN_CLOSE_NOWRITE, "close_write": unix.IN_CLOSE_WRITE,
		"create": unix.IN_CREATE, "delete": unix.IN_DELETE, "delete_self": unix.IN_DELETE_SELF, "modify": unix.IN_MODIFY,
		"move_self": unix.IN_MOVE_SELF, "moved_from": unix.IN_MOVED_FROM, "moved_to": unix.IN_MOVED_TO, "open": unix.IN_OPEN,
		"ignored": unix.IN_IGNORED, "unmount": unix.IN_UNMOUNT,
	}
}

func readWatched(path string, v value.Value) (*watched, error) {
	if !filepath.IsAbs(path) {
		return nil, errors.New("the path must be absolute")
	}
	w := &watched{path: filepath.Clean(path), mask: unix.IN_CREATE | unix.IN_DELETE | unix.IN_MODIFY}
	return w, coerce.Keys{"mask": w.readMask, "recurse": &w.recurse, "auto_add": &w.autoAdd, "exclude": w.readExcludes}.Read(v)
}

func (w *watched) readMask(v value.Value) error {
	names, err := coerce.Strings(v)
	if err != nil {
		return err
	}
	bits := changes()
	bits["excl_unlink"], bits["onlydir"], bits["dont_follow"] = unix.IN_EXCL_UNLINK, unix.IN_ONLYDIR, unix.IN_DONT_FOLLOW
	w.mask = 0
	for _, name := range names {
		if bits[name] == 0 {
			known := slices.Sorted(maps.Keys(bits))
			return fmt.Errorf("unknown change %q%s; natron has %s", name, suggest.Hint(name, known), strings.Join(known, ", "))
		}
		w.mask |= bits[name]
	}
	if w.mask&unix.IN_ALL_EVENTS == 0 {
		return errors.New("it names no change to watch for")
	}
	return nil
}

func (w *watched) readExcludes(v value.Value) error {
	list, err := coerce.As[value.List](v)
	for _, item := range list.All() {
		if text, ok := item.(value.String); ok {
			item = value.NewMap(value.F(text.Text(), nil))
		}
		if err := coerce.EachKey(item, w.readExclude); err != nil {
			return err
		}
	}
	return err
}

func (w *watched) readExclude(text string, options value.Value) error {
	var isRegex bool
	if err := (coerce.Keys{"regex": &isRegex}).Read(options); err != nil {
		return err
	}
	switch {
	case isRegex:
		p, err := compile(text)
		w.excluded = append(w.excluded, func(path string) bool {
			found, _ := p.find((*regex.Regexp).Search, path) // in doubt, a change is reported
			return found
		})
		return err
	case strings.Contains(text, "*"):
		w.excluded = append(w.excluded, glob.Compile(text).Match)
	default:
		w.excluded = append(w.excluded, func(path string) bool { return strings.HasPrefix(path, text) })
	}
	return nil
}

func (w *watched) excludes(path string) bool {
	return slices.ContainsFunc(w.excluded, func(matches func(string) bool) bool { return matches(path) })
}
