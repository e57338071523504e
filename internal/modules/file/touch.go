package file

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"golang.org/x/sys/unix"

	"github.com/natron/natron/orchestrate"
)

type timeArgs struct {
	Atime *float64 `arg:"atime" help:"the time of last access, in seconds since 1970; by default now"`
	Mtime *float64 `arg:"mtime" help:"the time of last change, in seconds since 1970; by default now"`
}

type touchArgs struct {
	stateArgs
	timeArgs
	Makedirs bool `arg:"makedirs" help:"create missing parent folders"`
}

func touch(_ context.Context, s step, a touchArgs) (orchestrate.Result, error) {
	created, err := a.run(s)
	switch {
	case err != nil:
		return orchestrate.Result{}, err
	case created:
		return s.changed("created", field("new", s.path)), nil
	}
	return s.changed("touched", field("touched", s.path)), nil
}

func (a touchArgs) run(s step) (created bool, err error) {
	if s.Test {
		info, err := look(s.path, true)
		return info == nil, err
	}
	created, err = a.touch(s.path)
	if isMissing(err) {
		if err := needParent(s.path, a.Makedirs, anyPerms()); err != nil {
			return false, err
		}
		created, err = a.touch(s.path)
	}
	return created, err
}

// touch takes two system calls, whether or not the file exists.
func (a timeArgs) touch(path string) (created bool, err error) {
	err = create(path, unix.O_EXCL)
	if errors.Is(err, unix.EEXIST) {
		if err := a.setTimes(path); !isMissing(err) {
			return false, err
		}
		err = create(path, 0) // a link that leads nowhere yet
	}
	if err != nil || a == (timeArgs{}) {
		return true, err
	}
	return true, a.setTimes(path)
}

// create avoids os.OpenFile, which spends further system calls on its poller.
func create(path string, flags int) error {
	for {
		fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CREAT|unix.O_CLOEXEC|flags, 0o666)
		if err == nil {
			return unix.Close(fd)
		}
		if !errors.Is(err, unix.EINTR) {
			return pathError("create", path, err)
		}
	}
}

func (a timeArgs) setTimes(path string) error {
	var times []unix.Timespec // without them, the right to write the file is enough
	if a != (timeArgs{}) {
		times = []unix.Timespec{timespec(a.Atime), timespec(a.Mtime)}
	}
	return pathError("touch", path, unix.UtimesNano(path, times))
}

func timespec(seconds *float64) unix.Timespec {
	if seconds == nil {
		return unix.NsecToTimespec(time.Now().UnixNano())
	}
	return unix.NsecToTimespec(int64(*seconds*1e6) * 1e3)
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}
