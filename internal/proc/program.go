package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// systemPath is searched after any PATH, as daemons often start with a short one.
const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Which finds a program in the directories of path, and then in the system's
// usual ones. A name with a slash is only checked.
func Which(name, path string) (program string, found bool) {
	if strings.Contains(name, "/") {
		_, err := exec.LookPath(name)
		return name, err == nil
	}
	for _, dir := range filepath.SplitList(path + ":" + systemPath) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return program, true
		}
	}
	return "", false
}

// Environ returns natron's environment as a program may have it: without the socket
// on which that could speak to systemd in natron's name.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "NOTIFY_SOCKET=") })
}

// Getenv returns the value that name has in env.
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if v, ok := strings.CutPrefix(entry, name+"="); ok {
			return v
		}
	}
	return ""
}

func (c Command) program() (string, error) {
	name := c.Args[0]
	if strings.Contains(name, "/") {
		return name, nil
	}
	if program, found := Which(name, Getenv(c.Env, "PATH")); found {
		return program, nil
	}
	return "", fmt.Errorf("%q: %w", name, exec.ErrNotFound)
}

// WriteScript writes a program to a new file in dir, or in the temporary
// directory if dir is "", which only its owner can read and run. A nil owner is
// natron's own user. The caller removes the file.
func WriteScript(dir, suffix, text string, owner *Account) (path string, err error) {
	// A process forked while the file is open would hold it open, and running
	// it would then fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	f, err := os.CreateTemp(dir, "natron-*"+suffix)
	if err != nil {
		return "", fmt.Errorf("write the script: %w", err)
	}
	_, err = f.WriteString(text)
	if err == nil && owner != nil {
		err = f.Chown(int(owner.uid), -1)
	}
	if err = errors.Join(err, f.Chmod(0o500), f.Close()); err != nil {
		return "", fmt.Errorf("write the script: %w", errors.Join(err, os.Remove(f.Name())))
	}
	return f.Name(), nil
}
