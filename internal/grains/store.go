package grains

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/natron/natron/internal/atomicfile"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/value"
)

// Store holds a machine's grains. As in Salt, those in the settings win over
// those in the grains file, which win over those of plugins, and they over detected
// ones. It is safe for concurrent use, and several processes may share one file.
type Store struct {
	settings *config.Common
	path     string
	logger   *slog.Logger
	changed  chan struct{}

	mu                                 sync.Mutex
	detected, plugged, stored, current value.Map
	text                               string // of the file, as last read or written
}

// Open detects the grains and reads the grains file at path. With an empty path
// there is no such file, and nothing can be stored.
func Open(settings *config.Common, path string, logger *slog.Logger) (*Store, error) {
	s := &Store{settings: settings, path: path, logger: logger, changed: make(chan struct{}, 1)}
	if err := s.load(); err != nil {
		return nil, err
	}
	return s, nil
}

// Grains returns the grains as they are now.
func (s *Store) Grains() value.Map {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// Changed receives after the grains have changed, once for any number of changes.
func (s *Store) Changed() <-chan struct{} { return s.changed }

// Refresh detects the grains and reads the file again.
func (s *Store) Refresh() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.announce(s.current)
	return s.load()
}

// Reread takes up what another process has stored. It needs no lock on the file,
// which is replaced atomically.
func (s *Store) Reread() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	edited, err := s.readFile()
	if edited {
		defer s.announce(s.current)
		s.combine()
	}
	return err
}

// Plug replaces the grains that plugins give.
func (s *Store) Plug(grains value.Map) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.announce(s.current)
	s.plugged = grains
	s.combine()
}

func (s *Store) announce(before value.Map) {
	if !value.Equal(before, s.current) {
		select {
		case s.changed <- struct{}{}:
		default:
		}
	}
}

func (s *Store) load() error {
	if _, err := s.readFile(); err != nil {
		return err
	}
	s.detected = Detect(s.settings.ID)
	if master := s.settings.Opts.Get("master"); master != nil {
		s.detected = s.detected.With("master", master)
	}
	s.combine()
	return nil
}

func (s *Store) combine() {
	s.current = traverse.Overlay(traverse.Overlay(traverse.Overlay(s.detected, s.plugged), s.stored), s.settings.Grains)
}

func (s *Store) readFile() (edited bool, err error) {
	data, err := os.ReadFile(s.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	if string(data) == s.text {
		return false, nil
	}
	stored, err := decode(s.path, string(data))
	if err == nil {
		s.stored, s.text = stored, string(data)
	}
	return err == nil, err
}

// Update stores what edit makes of the current grains, unless it fails. The file
// is replaced atomically, and gains only the top-level grains that changed.
func (s *Store) Update(edit func(value.Map) (value.Map, error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.announce(s.current)
	defer lockDir(filepath.Dir(s.path))()
	edited, err := s.readFile()
	if err != nil {
		return err
	}
	if edited {
		s.combine()
	}
	next, err := edit(s.current)
	if err != nil || value.Equal(next, s.current) {
		return err
	}
	if err := s.writeFile(s.storedAfter(next)); err != nil {
		return fmt.Errorf("store grains: %w", err)
	}
	s.current = next
	return nil
}

// storedAfter returns what the file must hold for the grains to become next.
func (s *Store) storedAfter(next value.Map) value.Map {
	var stored value.MapBuilder
	for name, v := range s.stored.All() {
		if _, kept := next.Lookup(name); kept {
			stored.Put(name, v)
		}
	}
	for name, v := range next.All() {
		if old, ok := s.current.Lookup(name); ok && value.Equal(old, v) {
			continue
		}
		stored.Put(name, v)
		if _, shadowed := s.settings.Grains.Lookup(name); shadowed {
			s.logger.Warn("this grain is also in the settings, which win once grains are read again", "grain", name)
		}
	}
	return stored.Map()
}

func (s *Store) writeFile(stored value.Map) error {
	if s.path == "" {
		return errors.New("this machine has no grains file")
	}
	path, mode := s.path, fs.FileMode(0o600)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && value.Marks(stored)&value.Secret == 0 {
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	text := encode(stored)
	if err := atomicfile.Write(path, []byte(text), mode); err != nil {
		return err
	}
	s.stored, s.text = stored, text
	return nil
}

// lockDir keeps other processes from updating the file at the same time. A
// directory that cannot be locked, as on some network file systems, is used as it is.
func lockDir(path string) (unlock func()) {
	dir, err := os.Open(path)
	if err != nil {
		return func() {}
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Flock(int(dir.Fd()), unix.LOCK_EX)
	}
	return func() { dir.Close() }
}
