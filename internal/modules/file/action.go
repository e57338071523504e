package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/natron/natron/internal/atomicfile"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/value"
)

type linesArgs struct {
	pathArgs
	Lines value.List  `arg:"*" help:"the lines"`
	Args  value.Value `arg:"args" help:"the lines, where one could be taken for a named argument"`
}

func (a linesArgs) text() (text value.String, report value.Value) {
	lines := textsOf(a.Lines)
	if a.Args != nil {
		lines = textsOf(a.Args)
	}
	var b value.StringBuilder
	for _, line := range lines {
		b.Add(line)
		b.AddText("\n", 0)
	}
	return b.Build(), value.Concat(value.Str(fmt.Sprintf(`Wrote %d lines to "`, len(lines))), a.Path, value.Str(`"`))
}

func (f *family) write(_ context.Context, s step, a linesArgs) (value.Value, error) {
	text, report := a.text()
	path, err := resolve(s.path)
	if err != nil {
		return nil, err
	}
	defer f.writes.lock(path)()
	old, err := look(path, true)
	switch {
	case err != nil:
		return nil, err
	case old == nil:
		return report, content{text: text}.put(path, anyPerms())
	case !old.Mode().IsRegular() || within(path, "/proc") || within(path, "/sys"):
		return report, writeInPlace(path, os.O_TRUNC, text.Text()) // these cannot be replaced
	}
	return report, content{text: text}.put(path, permsOf(old))
}

// appendLines reads only the end of the file, which may be a log of any size.
func (f *family) appendLines(_ context.Context, s step, a linesArgs) (value.Value, error) {
	text, report := a.text()
	path, err := resolve(s.path)
	if err != nil {
		return nil, err
	}
	defer f.writes.lock(path)()
	tail, err := fileTail(path)
	if err != nil {
		return nil, err
	}
	added := appendLines(tail, text)
	added = style{crlf: styleOf(tail).crlf}.restore(added.Slice(len(tail), added.Len()))
	return report, writeInPlace(path, os.O_APPEND, added.Text())
}

func fileTail(path string) (string, error) {
	const size = 4096
	f, err := source.OpenRegular(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return "", err
	}
	tail, err := io.ReadAll(io.NewSectionReader(f, max(info.Size()-size, 0), size))
	if info.Size() > size {
		return strings.TrimPrefix(string(tail), "\n"), err // it may have lost its CR
	}
	return string(tail), err
}

type replaceMatchesArgs struct {
	pathArgs
	substitutionArgs
	DryRun bool `arg:"dry_run" help:"only work out the diff"`
}

func (f *family) replaceMatches(_ context.Context, s step, a replaceMatchesArgs) (value.Value, error) {
	call := *s.Call
	call.Test = a.DryRun
	r, err := f.substitute(step{&call, s.path}, a.substitutionArgs)
	return r.shown(a.ShowChanges), err
}

type touchFileArgs struct {
	Name value.String `arg:"name,required" help:"the file"`
	timeArgs
}

func (a touchFileArgs) subject() value.String { return a.Name }

func touchFile(_ context.Context, s step, a touchFileArgs) (value.Value, error) {
	_, err := a.touch(s.path)
	return value.Bool(true), err
}

type removeArgs struct {
	pathArgs
	Force bool `arg:"force" help:"has no effect"`
}

func remove(_ context.Context, s step, a removeArgs) (value.Value, error) {
	if err := removable(a.Path, s.path); err != nil {
		return nil, err
	}
	if info, err := look(s.path, false); info == nil {
		return value.Bool(false), err
	}
	return value.Bool(true), os.RemoveAll(s.path)
}

type mkdirArgs struct {
	pathArgs
	ownerArgs
	Mode string `arg:"mode" help:"the permissions of the new folders"`
}

func mkdir(_ context.Context, s step, a mkdirArgs) (value.Value, error) {
	p, err := a.perms(a.Mode, false)
	if err != nil {
		return nil, err
	}
	return value.Bool(true), makeDirs(s.path, p)
}

func makeParents(ctx context.Context, s step, a mkdirArgs) (value.Value, error) {
	if !strings.HasSuffix(a.Path.Text(), "/") {
		s.path = filepath.Dir(s.path)
	}
	_, err := mkdir(ctx, s, a)
	return nil, err
}

type pairArgs struct {
	Src value.String `arg:"src,required" help:"the file or folder"`
	Dst value.String `arg:"dst,required" help:"its new path"`
}

func (a pairArgs) subject() value.String { return a.Src }

type copyPathArgs struct {
	pairArgs
	Recurse        bool `arg:"recurse" help:"allow a folder to be copied, into dst if that exists"`
	RemoveExisting bool `arg:"remove_existing" help:"with recurse, leave nothing of the old dst"`
}

func copyPath(ctx context.Context, s step, a copyPathArgs) (value.Value, error) {
	to, err := absolute(a.Dst)
	if err != nil {
		return nil, err
	}
	if to, err = resolve(to); err != nil {
		return nil, err
	}
	info, err := os.Stat(s.path)
	switch {
	case err != nil:
	case !info.IsDir():
		err = fileContent(s.path).put(to, keptPerms(info))
	case !a.Recurse:
		err = fmt.Errorf("%s is a folder; set recurse to copy it", a.Src)
	default:
		err = a.copyFolder(ctx, s.path, to)
	}
	return value.Bool(true), err
}

func (a copyPathArgs) copyFolder(ctx context.Context, from, to string) error {
	if err := refuseSelfCopy(from, to); err != nil {
		return err
	}
	// copyDir would make the missing parents private, and leave them so.
	if err := makeDirs(filepath.Dir(to), anyPerms()); err != nil {
		return err
	}
	if !a.RemoveExisting {
		return copyDir(ctx, from, to, keptPerms)
	}
	if err := removable(a.Dst, to); err != nil {
		return err
	}
	return viaTemp(to, func(temp string) error { return copyDir(ctx, from, temp, keptPerms) })
}

func renamePath(_ context.Context, s step, a pairArgs) (value.Value, error) {
	to, err := absolute(a.Dst)
	if err != nil {
		return nil, err
	}
	return value.Bool(true), os.Rename(s.path, to)
}

func move(ctx context.Context, s step, a pairArgs) (value.Value, error) {
	to, err := absolute(a.Dst)
	if err != nil {
		return nil, err
	}
	if isDir(to) {
		to = filepath.Join(to, filepath.Base(s.path))
	}
	if _, err := os.Lstat(s.path); err != nil {
		return nil, err
	}
	if old, _ := look(to, false); old != nil && (old.IsDir() || isDir(s.path)) {
		return nil, fmt.Errorf("%s exists", to)
	}
	comment := value.Concat(value.Str("'"), a.Src, value.Str("' moved to '"), a.Dst, value.Str("'"))
	return value.NewMap(value.F("result", value.Bool(true)), value.F("comment", comment)), moveOver(ctx, s.path, to)
}

type linkArgs struct {
	Src value.String `arg:"src,required" help:"where the link leads"`
	pathArgs
	Force bool `arg:"force|atomic" help:"replace a file or link that has the name"`
}

func link(_ context.Context, s step, a linkArgs) (value.Value, error) {
	target, err := guard.Path(a.Src)
	switch {
	case err != nil || leadsTo(s.path, target):
	case a.Force:
		err = atomicfile.Symlink(target, s.path)
	default:
		err = os.Symlink(target, s.path)
	}
	return value.Bool(true), err
}

type setModeArgs struct {
	pathArgs
	Mode string `arg:"mode,required" help:"the permissions in octal"`
}

func setMode(_ context.Context, s step, a setModeArgs) (value.Value, error) {
	m, err := parseMode(a.Mode)
	if err != nil || m == anyMode {
		return nil, cmp.Or(err, errors.New("mode is empty"))
	}
	return value.Str(m.String()), os.Chmod(s.path, m.fileMode())
}

type chownArgs struct {
	pathArgs
	ownerArgs
}

func chown(_ context.Context, s step, a chownArgs) (value.Value, error) {
	p, err := a.perms("", false)
	if err != nil {
		return nil, err
	}
	return nil, os.Chown(s.path, p.uid, p.gid)
}
