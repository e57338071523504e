package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/natron/natron/internal/modules/file/pyre"
	"github.com/natron/natron/value"
)

type findArgs struct {
	pathArgs
	Name     value.String `arg:"name" help:"a glob for the file's own name"`
	Iname    value.String `arg:"iname" help:"the same, in either case"`
	Regex    value.String `arg:"regex" help:"a regular expression for the start of that name"`
	Iregex   value.String `arg:"iregex" help:"the same, in either case"`
	Type     string       `arg:"type" help:"any of the letters f, d, l, b, c, p and s"`
	Owner    value.Value  `arg:"owner" help:"the owner, by name or number"`
	Group    value.Value  `arg:"group" help:"the group, by name or number"`
	Size     string       `arg:"size" help:"such as 2k; +1g for at least that, -10m for at most"`
	Mtime    string       `arg:"mtime" help:"an age such as 7 (days) or 1w2h, which the file has at least; -30m for at most"`
	Grep     value.String `arg:"grep" help:"a regular expression for the content"`
	Mindepth int          `arg:"mindepth" help:"the least depth; path itself has 0"`
	Maxdepth *int         `arg:"maxdepth" help:"the greatest depth"`
	Print    string       `arg:"print" default:"path" help:"what to give of each: path, name, type, size, mode, mtime, user, group or md5"`
}

// criterion is one test that a file must pass.
type criterion func(path string, info fs.FileInfo) (bool, error)

func find(ctx context.Context, s step, a findArgs) (value.Value, error) {
	criteria, err := a.criteria()
	if err != nil {
		return nil, err
	}
	var found []value.Value
	visit := func(path string, depth int, entry fs.DirEntry) error {
		if depth >= a.Mindepth {
			row, err := a.consider(path, criteria)
			if err != nil {
				return err
			}
			found = append(found, row...)
		}
		if entry.IsDir() && a.Maxdepth != nil && depth >= *a.Maxdepth {
			return fs.SkipDir
		}
		return nil
	}
	root, err := look(s.path, true)
	if root == nil {
		return value.List{}, err
	}
	if err = visit(s.path, 0, fs.FileInfoToDirEntry(root)); err == nil && root.IsDir() {
		err = walk(ctx, s.path, visit)
	}
	if errors.Is(err, fs.SkipDir) {
		err = nil
	}
	return value.NewList(found...), err
}

// consider returns the entry for a file that passes, and none for another.
func (a findArgs) consider(path string, criteria []criterion) ([]value.Value, error) {
	info, err := os.Stat(path)
	if err != nil {
		if info, err = look(path, false); info == nil {
			return nil, err
		}
	}
	for _, passes := range criteria {
		if ok, err := passes(path, info); !ok || err != nil {
			return nil, err
		}
	}
	var row []value.Value
	for what := range strings.FieldsSeq(strings.ReplaceAll(a.Print, ",", " ")) {
		v, err := printed(what, path, info)
		if err != nil {
			return nil, err
		}
		row = append(row, v)
	}
	if len(row) == 1 {
		return row, nil
	}
	return []value.Value{value.NewList(row...)}, nil
}

func typeLetter(info fs.FileInfo) string {
	letter, _ := kindOf(int(info.Sys().(*syscall.Stat_t).Mode))
	return letter
}

func printed(what, path string, info fs.FileInfo) (value.Value, error) {
	switch what {
	case "path":
		return value.Str(path), nil
	case "name":
		return value.Str(info.Name()), nil
	case "type":
		return value.Str(typeLetter(info)), nil
	case "size":
		return value.Int(info.Size()), nil
	case "mode":
		return value.Int(info.Mode().Perm()), nil
	case "mtime":
		return value.Int(info.ModTime().Unix()), nil
	case "user":
		return userName(permsOf(info).uid), nil
	case "group":
		return groupName(permsOf(info).gid), nil
	case "md5":
		if !info.Mode().IsRegular() {
			return value.Str(""), nil
		}
		sum, err := hashFile(path, "md5")
		return value.Str(sum), err
	}
	return nil, fmt.Errorf("print has %q, which is none of path, name, type, size, mode, mtime, user, group and md5", what)
}

func (a findArgs) criteria() ([]criterion, error) {
	var all []criterion
	var errs []error
	add := func(c criterion, err error) {
		if errs = append(errs, err); c != nil {
			all = append(all, c)
		}
	}
	add(byName(a.Name, func(name string) string { return name }))
	add(byName(a.Iname, strings.ToLower))
	add(byRegex(a.Regex, 0))
	add(byRegex(a.Iregex, pyre.IgnoreCase))
	add(byType(a.Type))
	add(byOwner(ownerArgs{a.Owner, a.Group}))
	add(bySize(a.Size))
	add(byAge(a.Mtime))
	add(byContent(a.Grep))
	return all, errors.Join(errs...)
}
