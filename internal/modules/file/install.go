package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/natron/natron/internal/modules/file/diff"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// installArgs say how the states that own a file's whole content put it in place.
type installArgs struct {
	ownerArgs
	Backup         value.Value    `arg:"backup" help:"minion, to keep a copy of the old file in the cache folder"`
	ShowChanges    bool           `arg:"show_changes|show_diff" default:"true" help:"report a diff"`
	FollowSymlinks bool           `arg:"follow_symlinks" default:"true" help:"write where a link leads, instead of replacing the link"`
	CheckCmd       []value.String `arg:"check_cmd" help:"a command that must accept the new content, whose path is appended, before it is put in place"`
	TmpDir         value.String   `arg:"tmp_dir" help:"the folder for the file that check_cmd is given"`
	TmpExt         value.String   `arg:"tmp_ext" help:"the ending of that file's name"`
}

// placeArgs are the further arguments of the states that own a single file.
type placeArgs struct {
	Mode     string `arg:"mode" help:"the permissions in octal; for a source also keep"`
	Makedirs bool   `arg:"makedirs" help:"create missing parent folders"`
	DirMode  string `arg:"dir_mode" help:"their permissions; by default mode, with search wherever it grants anything"`
	Create   bool   `arg:"create" default:"true" help:"create the file if it does not exist"`
}

// installation brings one file to its content and permissions.
type installation struct {
	step
	installArgs
	placeArgs
	family *family
	perms  perms
	// sourced is set if the content comes from a source, and fromTree if that is a salt:// one.
	sourced, fromTree bool
	// dest is the path that is written, once links are followed, and old is what is there, if anything.
	dest string
	old  fs.FileInfo
}

func (f *family) prepare(s step, how installArgs, place placeArgs) (in *installation, err error) {
	in = &installation{step: s, installArgs: how, placeArgs: place, family: f, dest: s.path}
	modeText := place.Mode
	if in.keepsMode() {
		modeText = ""
	}
	if in.perms, err = how.perms(modeText, s.Test); err != nil {
		return nil, err
	}
	if how.FollowSymlinks {
		if in.dest, err = resolve(s.path); err != nil {
			return nil, err
		}
	}
	if in.old, err = look(in.dest, false); err != nil {
		return nil, err
	}
	if in.old != nil && !in.old.Mode().IsRegular() && !isLink(in.old) {
		return nil, fmt.Errorf("%s exists, and is not a regular file", s.path)
	}
	return in, nil
}

func (a placeArgs) keepsMode() bool { return strings.EqualFold(a.Mode, "keep") }

func (in *installation) skipped() bool { return in.old == nil && !in.Create }

func (in *installation) skip() (orchestrate.Result, error) {
	return unchanged("%s does not exist, and create is off", in.path), nil
}

// fixPerms leaves the content of an existing file alone.
func (in *installation) fixPerms() (orchestrate.Result, error) {
	changes, err := in.perms.enforce(in.dest, in.old, in.Test)
	if err != nil {
		return orchestrate.Result{}, err
	}
	return in.updated(changes), nil
}

func (in *installation) install(ctx context.Context, c content) (orchestrate.Result, error) {
	if in.old != nil && !isLink(in.old) {
		same, err := c.isIn(in.dest)
		if err != nil {
			return orchestrate.Result{}, err
		}
		if same {
			return in.fixPerms()
		}
	}
	if in.Test {
		return in.preview(c)
	}
	var changes []value.Field
	var err error
	if len(in.CheckCmd) > 0 {
		changes, err = in.vetAndWrite(ctx, c)
	} else {
		changes, err = in.write(c)
	}
	if err != nil {
		return orchestrate.Result{}, err
	}
	return in.changed("written", changes...), nil
}

func (in *installation) preview(c content) (orchestrate.Result, error) {
	head, err := c.copyTo(io.Discard)
	if err != nil {
		return orchestrate.Result{}, err
	}
	if in.old == nil {
		return in.changed("created", field("newfile", in.path)), nil
	}
	changes, err := in.replacing(head)
	return in.changed("written", changes...), err
}

// final returns the permissions of the finished file: those asked for, or else those it had.
func (in *installation) final() perms {
	if in.old == nil || isLink(in.old) {
		return in.perms
	}
	return in.perms.or(permsOf(in.old))
}

func (in *installation) write(c content) (changes []value.Field, err error) {
	if err := needFileParent(in.dest, in.Makedirs, in.DirMode, in.perms); err != nil {
		return nil, err
	}
	next, err := c.stage(in.dest, in.final())
	if err != nil {
		return nil, err
	}
	defer next.Discard()
	defer in.family.writes.lock(in.dest)()
	if in.old == nil {
		return in.creating(next.born), next.Commit()
	}
	if changes, err = in.replacing(next.head); err != nil {
		return nil, err
	}
	if err := in.backUp(); err != nil {
		return nil, err
	}
	return changes, next.Commit()
}

// creating reports a new file as Salt does, which creates it with mode 0600 and
// then changes that. Only a source reports a mode that came from the umask.
func (in *installation) creating(born perms) []value.Field {
	p := in.perms
	if in.sourced {
		p = p.withMode(p.or(born).mode)
	}
	return append([]value.Field{field("diff", "New file")}, p.changes(born.withMode(0o600))...)
}

func (in *installation) replacing(head value.String) ([]value.Field, error) {
	if isLink(in.old) {
		return []value.Field{field("diff", "Replace symbolic link with regular file")}, nil
	}
	shown := value.Str("<show_changes=False>")
	if in.ShowChanges {
		before, err := fileHead(in.dest)
		if err != nil {
			return nil, err
		}
		shown = diff.Unified(before, head)
	}
	return append([]value.Field{value.F("diff", shown)}, in.perms.changes(permsOf(in.old))...), nil
}

func (in *installation) backUp() error {
	where := in.Backup
	if !value.Truth(where) {
		where = in.Opts.Get("backup_mode")
	}
	if isLink(in.old) || !value.Equal(where, value.Str("minion")) && !value.Equal(where, value.Str("both")) {
		return nil
	}
	if in.family.BackupDir == "" {
		return errors.New("backup: there is no cache folder to keep the old file in")
	}
	now := time.Now()
	stamp := fmt.Sprintf("_%s_%06d_%d", now.Format("Mon_Jan_02_15:04:05"), now.Nanosecond()/1e3, now.Year())
	path := filepath.Join(in.family.BackupDir, in.dest+stamp)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return fileContent(in.dest).put(path, permsOf(in.old))
}
