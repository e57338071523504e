// Package file has the file.* states and modules.
//
// Content is replaced atomically, keeps its owner and mode, and is never open to
// more people than the finished file. Sources are streamed. In test mode nothing
// is touched. Concurrent runs take turns at a file, so that no edit is lost.
package file

import (
	"slices"

	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/orchestrate"
)

// Deps is what the functions need.
type Deps struct {
	// Tree serves salt:// sources.
	Tree source.Tree
	// BackupDir is where `backup: minion` keeps old files. Without it, that fails.
	BackupDir string
}

// Functions returns the file.* states and modules.
func Functions(deps Deps) []orchestrate.Function {
	f := &family{Deps: deps, sources: source.NewFetcher(deps.Tree)}
	return slices.Concat(f.states(), f.modules())
}

type family struct {
	Deps
	sources *source.Fetcher
	// writes is held while a file is replaced or edited, and never across a fetch,
	// a template or a command. merges is held around a whole merge_if_exists.
	writes, merges pathLocks
}

func (f *family) states() []orchestrate.Function {
	windows := []string{"win_owner", "win_perms", "win_deny_perms", "win_inheritance", "win_perms_reset"}
	content := append([]string{"attrs", "selinux", "encoding", "encoding_errors"}, windows...)
	signed := []string{"signature", "source_hash_sig", "signed_by_any", "signed_by_all", "keyring", "gnupghome", "sig_backend"}
	return []orchestrate.Function{
		state("managed", "Keep a file's content, owner and mode as given.", f.managed, slices.Concat(signed, content)...),
		state("serialize", "Keep data in a file, as JSON or YAML.", f.serialize, "encoding", "encoding_errors", "deserializer_opts"),
		state("touch", "Create an empty file, or update a file's times.", touch),
		state("directory", "Keep a folder, with its owner and mode.", f.directory, windows...),
		state("recurse", "Keep a copy of a folder of the tree.", f.recurse, append([]string{"keep_symlinks", "force_symlinks", "sym_mode"}, content...)...),
		state("symlink", "Keep a symbolic link.", symlink, append([]string{"disallow_copy_and_unlink"}, windows...)...),
		state("copy", "Copy a local file or folder, unless the name is taken.", copyState),
		state("rename", "Move a local file or folder, unless the name is taken.", rename),
		state("absent", "Remove a file, a link or a whole folder.", absent),
		state("exists", "Fail unless a path exists.", exists),
		state("missing", "Fail if a path exists.", missing),
		state("append", "Add text to the end of a file that lacks it.", f.appendState),
		state("prepend", "Add text to the start of a file that lacks it.", f.prependState),
		state("replace", "Replace the matches of a regular expression.", f.replace),
		state("blockreplace", "Keep the text between two markers.", f.blockReplace),
		state("comment", "Turn the lines that match into comments.", f.comment),
		state("uncomment", "Bring back commented lines that match.", f.uncomment),
	}
}
