package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// identity tells a process from every other that has had its id, or will.
type identity struct {
	pid   int
	birth string
}

func identify(pid int) identity {
	birth, _ := inspect(pid)
	return identity{pid, birth}
}

func (id identity) alive() bool {
	birth, running := inspect(id.pid)
	return running && birth == id.birth
}

// A note is an empty file whose name tells all: the boot, the natron that runs
// the command, and the command. So it is never half written, and needs no fsync:
// what loses it, a power cut, ends the command too.
const noteFormat = "%s %d %s %d %s"

// notes is a directory with a note for each running command.
type notes struct {
	dir, boot string
	self      identity
}

func newNotes(dir string) notes {
	if dir == "" {
		return notes{}
	}
	return notes{dir, bootID(), identify(os.Getpid())}
}

// add notes a command, and returns the function that forgets it. A full disk
// is no reason to fail a command that may be there to clear it, so a note that
// cannot be written is done without.
func (n notes) add(pid int) (remove func()) {
	if n.dir == "" {
		return func() {}
	}
	path := filepath.Join(n.dir, fmt.Sprintf(noteFormat, n.boot, n.self.pid, n.self.birth, pid, identify(pid).birth))
	if err := os.WriteFile(path, nil, 0o600); errors.Is(err, fs.ErrNotExist) && os.MkdirAll(n.dir, 0o700) == nil {
		_ = os.WriteFile(path, nil, 0o600)
	}
	return func() { _ = os.Remove(path) }
}

// Reap ends the commands that a natron which has since died left running, each
// with its group, and returns when they are gone. A command whose first process
// has ended is left alone, as its id no longer proves whose the group is.
func (r *Runner) Reap() error {
	if r.notes.dir == "" {
		return nil
	}
	entries, err := os.ReadDir(r.notes.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("find leftover commands: %w", err)
	}
	errs := make([]error, len(entries))
	var wg sync.WaitGroup
	for i, entry := range entries {
		wg.Go(func() { errs[i] = r.reap(entry.Name()) })
	}
	wg.Wait()
	return errors.Join(errs...)
}

func (r *Runner) reap(note string) error {
	var boot string
	var owner, leader identity
	_, err := fmt.Sscanf(note, noteFormat, &boot, &owner.pid, &owner.birth, &leader.pid, &leader.birth)
	if isNote := err == nil && leader.pid > 1; !isNote {
		return nil
	}
	if boot == r.notes.boot {
		if owner.alive() {
			return nil
		}
		if identify(leader.pid) == leader {
			if err := endGroup(leader.pid, r.grace); err != nil {
				return err
			}
		}
	}
	if err := os.Remove(filepath.Join(r.notes.dir, note)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
