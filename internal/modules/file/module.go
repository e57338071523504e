package file

import (
	"context"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// pathArgs is the first argument of most modules.
type pathArgs struct {
	Path value.String `arg:"path|dir_path,required" help:"the file or folder"`
}

func (a pathArgs) subject() value.String { return a.Path }

type hasSubject interface{ subject() value.String }

type moduleFunc[A any] func(ctx context.Context, s step, args A) (value.Value, error)

// query defines a module that changes nothing. If outside text chose the path,
// what is found there is outside text too.
func query[A hasSubject](name, help string, run moduleFunc[A], unsupported ...string) orchestrate.Function {
	about := orchestrate.About{Kind: orchestrate.Module, Name: "file." + name, Help: help, ReadOnly: true, Idempotent: true, Unsupported: unsupported}
	return module(about, expand, run)
}

// Whether an action that was cut off may be repeated.
const (
	repeatable = true
	onlyOnce   = false
)

// action defines a module that changes files, and so does not run in test mode.
func action[A hasSubject](name, help string, idempotent bool, run moduleFunc[A]) orchestrate.Function {
	return module(orchestrate.About{Kind: orchestrate.Module, Name: "file." + name, Help: help, Idempotent: idempotent}, absolute, run)
}

func module[A hasSubject](about orchestrate.About, toPath func(value.String) (string, error), run moduleFunc[A]) orchestrate.Function {
	return orchestrate.Define(about, func(ctx context.Context, call *orchestrate.Call, args A) (orchestrate.Result, error) {
		path, err := toPath(args.subject())
		if err != nil {
			return orchestrate.Result{}, err
		}
		s := step{call, path}
		if call.Test && !about.ReadOnly {
			return s.changed("handed to " + about.Name), nil
		}
		v, err := run(ctx, s, args)
		if err != nil {
			return orchestrate.Result{}, err
		}
		if m := args.subject().Marks() & value.Outside; m != 0 {
			v = value.Marked(v, m)
		}
		return orchestrate.Return(v), nil
	})
}

func (f *family) modules() []orchestrate.Function {
	return []orchestrate.Function{
		query("file_exists", "Report whether a path is a regular file.", fileExists),
		query("directory_exists", "Report whether a path is a folder.", directoryExists),
		query("is_link", "Report whether a path is a symbolic link.", linkExists),
		query("read", "Return a file's content.", read),
		query("readlink", "Return where a link leads.", readLink),
		query("readdir", "List a folder, with . and .. first.", readDir),
		query("stats", "Describe a file.", stats),
		query("get_mode", "Return a file's permissions, in octal.", statField("mode")),
		query("get_user", "Return the name of a file's owner.", statField("user")),
		query("get_group", "Return the name of a file's group.", statField("group")),
		query("get_uid", "Return the number of a file's owner.", statField("uid")),
		query("get_gid", "Return the number of a file's group.", statField("gid")),
		query("get_hash", "Return a file's hash, in hex.", getHash),
		query("search", "Report whether a regular expression matches in a file.", search),
		query("contains", "Report whether a file holds some text.", contains),
		query("find", "List the paths at and below a folder that pass every test.", find, "delete", "exec"),
		grep(),

		spelling("basename", "Return what follows a path's last slash.", basename),
		spelling("dirname", "Return what comes before a path's last slash.", dirname),
		spelling("normpath", "Return a path without its doubled slashes, . and .., whatever is on disk.", normpath),
		spelling("join", "Join the parts of a path.", join),

		action("write", "Replace a file's content with lines.", repeatable, f.write),
		action("append", "Add lines to the end of a file.", onlyOnce, f.appendLines),
		action("replace", "Replace the matches of a regular expression, and return the diff.", onlyOnce, f.replaceMatches),
		action("touch", "Create an empty file, or update a file's times.", repeatable, touchFile),
		action("remove", "Remove a file or a whole folder, and report whether there was one.", repeatable, remove),
		action("mkdir", "Create a folder and its missing parents.", repeatable, mkdir),
		action("makedirs", "Create the missing folders above a path, or up to its final slash.", repeatable, makeParents),
		action("copy", "Copy a file or a folder, with its owner and mode.", repeatable, copyPath),
		action("move", "Move a file or a folder, even to another file system.", onlyOnce, move),
		action("rename", "Rename a file or a folder.", onlyOnce, renamePath),
		action("symlink", "Create a symbolic link.", repeatable, link),
		action("set_mode", "Set a file's permissions, and return them.", repeatable, setMode),
		action("chown", "Set a file's owner and group.", repeatable, chown),
	}
}
