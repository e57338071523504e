package file

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/natron/natron/internal/atomicfile"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// obstacleArgs say what to do with something else that is in the way.
type obstacleArgs struct {
	Force      bool         `arg:"force" help:"remove whatever else has the name, or that of the backup"`
	Backupname value.String `arg:"backupname" help:"move whatever else has the name to this path or name"`
}

// backUp moves what is at path to the backup's name.
func (a obstacleArgs) backUp(ctx context.Context, s step) error {
	backup, err := expand(a.Backupname)
	if err != nil {
		return err
	}
	if !strings.Contains(backup, "/") {
		backup = filepath.Join(filepath.Dir(s.path), backup)
	} else if !filepath.IsAbs(backup) {
		return fmt.Errorf("backupname %q is neither an absolute path nor a bare name", a.Backupname)
	}
	info, err := look(backup, false)
	switch {
	case err != nil:
		return err
	case info != nil && !a.Force:
		return fmt.Errorf("the backup %s exists; set force to replace it", backup)
	case s.Test:
		return nil
	}
	if err := removable(a.Backupname, backup); err != nil {
		return err
	}
	return moveOver(ctx, s.path, backup)
}

type symlinkArgs struct {
	stateArgs
	Target value.String `arg:"target,required" help:"where the link leads"`
	obstacleArgs
	ownerArgs
	Makedirs bool   `arg:"makedirs" help:"create missing parent folders"`
	Mode     string `arg:"mode" help:"the permissions of those folders"`
	Atomic   bool   `arg:"atomic" help:"replace a file without force; a link is always replaced in one step"`
	Inherit  bool   `arg:"inherit_user_and_group" help:"keep the owner and group of the link that is there"`
}

func symlink(ctx context.Context, s step, a symlinkArgs) (orchestrate.Result, error) {
	target, err := guard.Path(a.Target)
	if err != nil {
		return orchestrate.Result{}, err
	}
	p, err := a.perms(a.Mode, s.Test)
	if err != nil {
		return orchestrate.Result{}, err
	}
	old, err := look(s.path, false)
	if err != nil {
		return orchestrate.Result{}, err
	}
	if isLink(old) && a.Inherit {
		p = p.or(permsOf(old).withMode(anyMode))
	}
	p = p.orOwn()
	var planned []value.Field
	switch {
	case old == nil:
		planned = append(planned, field("new", s.path))
	case !isLink(old):
		err = a.clear(ctx, s, old)
	case leadsTo(s.path, target):
		return ownLink(s, p, old)
	default:
		planned = append(planned, field("change", s.path))
	}
	if err != nil {
		return orchestrate.Result{}, err
	}
	if !s.Test {
		planned = []value.Field{field("new", s.path)}
	}
	return s.do(func() error { return makeLink(target, s.path, a.Makedirs, p) }, "linked to "+a.Target.String(), planned...)
}

func leadsTo(link, target string) bool {
	current, err := os.Readlink(link)
	return err == nil && filepath.Clean(current) == filepath.Clean(target)
}

// clear makes way for the link. A file need not go first: the link replaces it.
func (a symlinkArgs) clear(ctx context.Context, s step, old fs.FileInfo) error {
	switch {
	case a.Backupname.Len() > 0:
		return a.backUp(ctx, s)
	case !a.Force && (!a.Atomic || old.IsDir()):
		return fmt.Errorf("%s exists, and is not a link; set force or backupname to replace it", s.path)
	case !old.IsDir():
		return nil
	}
	if err := removable(a.Name, s.path); err != nil || s.Test {
		return err
	}
	return os.RemoveAll(s.path)
}

func makeLink(target, path string, makedirs bool, p perms) error {
	if err := needParent(path, makedirs, p); err != nil {
		return err
	}
	if err := atomicfile.Symlink(target, path); err != nil {
		return err
	}
	return os.Lchown(path, p.uid, p.gid)
}

func ownLink(s step, p perms, link fs.FileInfo) (orchestrate.Result, error) {
	changes, err := p.enforce(s.path, link, s.Test)
	if err != nil || len(changes) == 0 {
		return s.updated(nil), err
	}
	shown := p.or(permsOf(link))
	if s.Test {
		shown = permsOf(link) // Salt's preview names the present owner
	}
	return s.changed("given its owner", field("ownership", fmt.Sprintf("%v:%v", userName(shown.uid), groupName(shown.gid)))), nil
}
