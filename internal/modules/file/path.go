package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/value"
)

// expand returns a path that outside text has not bent, with the author's
// leading ~ or ~user replaced by that home.
func expand(name value.String) (string, error) {
	path, err := guard.Path(name)
	if err != nil || !strings.HasPrefix(path, "~") {
		return path, err
	}
	login, _, _ := strings.Cut(path[1:], "/")
	if guard.IsOutside(name.Slice(0, 1)) {
		return path, nil
	}
	var account *user.User
	if login == "" {
		account, err = user.Current()
	} else {
		account, err = user.Lookup(login)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return account.HomeDir + path[1+len(login):], nil
}

// absolute is [expand] for a path that must be absolute. It drops a final slash.
func absolute(name value.String) (string, error) {
	path, err := expand(name)
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(path) {
		return "", fmt.Errorf("%q is not an absolute path", name)
	}
	return path[:1] + strings.TrimRight(path[1:], "/"), nil
}

// removable refuses to remove the root, or the folder that the author named when
// the outside text that should have named something in it is empty.
func removable(name value.String, path string) error {
	if filepath.Clean(path) == "/" {
		return errors.New("refusing to remove /")
	}
	start := 0
	for text, m := range name.Stretches() {
		rest := name.Text()[start:]
		if m&value.Outside != 0 && filepath.Clean("/"+rest) == "/" && strings.HasSuffix(name.Text()[:start], "/") {
			return guard.Refuse(name, "would name the whole folder")
		}
		start += len(text)
	}
	return nil
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// look describes path, or what it links to if follow is set. For a path that does
// not exist it returns nil and no error.
func look(path string, follow bool) (fs.FileInfo, error) {
	stat := os.Lstat
	if follow {
		stat = os.Stat
	}
	info, err := stat(path)
	if isMissing(err) {
		return nil, nil
	}
	return info, err
}

func isLink(info fs.FileInfo) bool { return info != nil && info.Mode()&fs.ModeSymlink != 0 }

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// resolve follows links to where they lead, even if nothing is there yet.
func resolve(path string) (string, error) {
	for {
		resolved, err := filepath.EvalSymlinks(path) // fails on a loop
		if !isMissing(err) {
			return resolved, err
		}
		dir, base := filepath.Split(path)
		if dir, err = filepath.EvalSymlinks(dir); err != nil {
			return path, nil
		}
		target, err := os.Readlink(path)
		if err != nil {
			return filepath.Join(dir, base), nil
		}
		if path = target; !filepath.IsAbs(target) {
			path = dir + "/" + target
		}
	}
}

// needParent makes sure that path has a folder to be in, and if allowed makes
// the missing ones with the permissions p.
func needParent(path string, allowed bool, p perms) error {
	dir := filepath.Dir(path)
	if allowed {
		return makeDirs(dir, p)
	}
	if !isDir(dir) {
		return fmt.Errorf("the folder %s does not exist; set makedirs to create it", dir)
	}
	return nil
}

// needFileParent is [needParent] for a file with the permissions p. The folders
// get its owner, and dirMode or else a mode that suits the file's.
func needFileParent(path string, allowed bool, dirMode string, p perms) error {
	m, err := parseMode(dirMode)
	if err != nil {
		return err
	}
	if m == anyMode {
		m = p.mode.searchable()
	}
	return needParent(path, allowed, p.withMode(m))
}

// makeDirs makes path and its missing parents, each with the permissions p.
func makeDirs(path string, p perms) error {
	if isDir(path) {
		return nil
	}
	if parent := filepath.Dir(path); parent != path {
		if err := makeDirs(parent, p); err != nil {
			return err
		}
	}
	if err := os.Mkdir(path, p.initial(0o777)); err != nil {
		if isDir(path) {
			return nil // another run was first
		}
		return err
	}
	return p.set(path)
}
