package beacons

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/value"
)

const (
	// A poll reads no more than this, which is more than the kernel queues by default.
	readBytes, maxReads = 16 << 10, 512
	// unasked are the changes that are reported whatever the mask, as in Salt.
	unasked  = unix.IN_IGNORED | unix.IN_UNMOUNT
	arrivals = unix.IN_CREATE | unix.IN_MOVED_TO
)

// inotify uses the system calls, as fsnotify cannot tell Salt's changes apart. Between
// polls the kernel keeps the events.
type inotify struct {
	files    []*watched // the longest path first
	coalesce bool
	names    map[uint32]string

	fd      int
	watches map[int]string // nil until fd is open
	buffer  []byte
	found   []change
	trouble error
}

type change struct {
	watch, name string
	mask        uint32
}

func (c change) path() string { return filepath.Join(c.watch, c.name) }

func newInotify(settings value.Map) (sensor, error) {
	n := &inotify{names: map[uint32]string{}}
	for name, bit := range changes() {
		n.names[bit] = "IN_" + strings.ToUpper(name)
		n.names[bit|unix.IN_ISDIR] = n.names[bit] + "|IN_ISDIR"
	}
	err := coerce.Keys{"coalesce": &n.coalesce, "files": func(v value.Value) error {
		return coerce.EachKey(v, func(path string, v value.Value) error {
			w, err := readWatched(path, v)
			n.files = append(n.files, w)
			return err
		})
	}}.Read(settings)
	if err != nil {
		return nil, err
	}
	if len(n.files) == 0 {
		return nil, errors.New("it needs files, such as `- files: {/etc/hosts: {mask: [modify]}}`")
	}
	slices.SortFunc(n.files, func(a, b *watched) int { return cmp.Compare(len(b.path), len(a.path)) })
	return n, nil
}

func (n *inotify) poll(_ context.Context, _ CallFunc, report reportFunc) error {
	found, err := n.collect()
	seen := map[change]bool{}
	for _, c := range found {
		if w := n.owner(c.watch); c.mask&(w.mask&unix.IN_ALL_EVENTS|unasked) != 0 && !seen[c] && !w.excludes(c.path()) {
			seen[c] = n.coalesce
			report(c.watch, value.F("path", outside(c.path())), value.F("change", value.Str(n.names[c.mask])))
		}
	}
	return err
}

func (n *inotify) forget() { _, _ = n.collect() } // lasting trouble shows at the next poll

func (n *inotify) Close() error {
	if n.watches == nil {
		return nil
	}
	return unix.Close(n.fd)
}

// owner returns the nearest of the files that a watch is at or below.
func (n *inotify) owner(path string) *watched {
	return n.files[slices.IndexFunc(n.files, func(w *watched) bool {
		return strings.HasPrefix(path+"/", strings.TrimSuffix(w.path, "/")+"/")
	})]
}

// collect takes what the kernel has, and brings the watches up to date.
func (n *inotify) collect() (found []change, err error) {
	if n.watches == nil {
		if n.fd, err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC); err != nil {
			return nil, fmt.Errorf("start inotify: %w", err)
		}
		n.watches, n.buffer = map[int]string{}, make([]byte, readBytes)
	}
	for range maxReads {
		size, err := unix.Read(n.fd, n.buffer)
		if err != nil { // as it never blocks, there is no more
			break
		}
		n.decode(n.buffer[:size])
	}
	for _, w := range n.files {
		n.renew(w)
	}
	found, err, n.found, n.trouble = n.found, n.trouble, nil, nil
	return found, err
}

func (n *inotify) decode(data []byte) {
	for len(data) > 0 {
		var e unix.InotifyEvent
		head, _ := binary.Decode(data, binary.NativeEndian, &e) // the kernel gives whole events
		name := unix.ByteSliceToString(data[head : head+int(e.Len)])
		data = data[head+int(e.Len):]
		if e.Mask&unix.IN_Q_OVERFLOW != 0 {
			n.trouble = errors.New("changes were missed; shorten the interval, or raise fs.inotify.max_queued_events")
		}
		watch, known := n.watches[int(e.Wd)]
		if !known {
			continue
		}
		if e.Mask&unix.IN_IGNORED != 0 {
			delete(n.watches, int(e.Wd))
		}
		c := change{watch, name, e.Mask}
		n.found = append(n.found, c)
		if w := n.owner(watch); w.autoAdd && e.Mask&unix.IN_ISDIR != 0 && e.Mask&arrivals != 0 {
			n.descend(w, c.path(), e.Mask&unix.IN_CREATE != 0)
		}
	}
}

// renew watches whatever now has the path, which may have come or been replaced.
func (n *inotify) renew(w *watched) {
	before := w.descriptor
	if w.descriptor = n.watch(w, w.path); w.descriptor == before {
		return
	}
	if n.watches[before] == w.path {
		_, _ = unix.InotifyRmWatch(n.fd, uint32(before)) // its file may be gone by now
	}
	if w.descriptor != 0 && w.recurse {
		n.descend(w, w.path, false)
	}
}

// descend watches a directory and those below it. What a new one holds came before its
// watch, and is reported as created.
func (n *inotify) descend(w *watched, dir string, isNew bool) {
	if dir != w.path && w.excludes(dir) || n.watch(w, dir) == 0 {
		return
	}
	entries, _ := os.ReadDir(dir) // it may be a file, or gone
	for _, entry := range entries {
		c := change{dir, entry.Name(), unix.IN_CREATE}
		if entry.IsDir() {
			c.mask |= unix.IN_ISDIR
		}
		if isNew {
			n.found = append(n.found, c)
		}
		if entry.IsDir() {
			n.descend(w, c.path(), isNew)
		}
	}
}

// watch returns the descriptor of a watch on the path, or 0.
func (n *inotify) watch(w *watched, path string) int {
	mask := w.mask&^unasked | unix.IN_MASK_ADD
	if w.autoAdd {
		mask |= arrivals
	}
	descriptor, err := unix.InotifyAddWatch(n.fd, path, mask)
	switch {
	case err == nil:
		n.watches[descriptor] = path
		return descriptor
	case errors.Is(err, unix.ENOSPC):
		n.trouble = fmt.Errorf("%s cannot be watched in full; raise fs.inotify.max_user_watches", w.path)
	case !errors.Is(err, fs.ErrNotExist):
		n.trouble = fmt.Errorf("watch %s: %w", path, err)
	}
	return 0
}
