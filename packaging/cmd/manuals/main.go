// Command manuals writes the man pages and shell completions that make dist packs.
//
//	manuals DIR VERSION DATE
//
// DIR/natron and DIR/salt-names are each laid out as below /usr, and the second has the links too.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/cli"
	"github.com/natron/natron/internal/clidoc"
)

func main() {
	if len(os.Args) != 4 {
		fmt.Fprintln(os.Stderr, "usage: manuals DIR VERSION DATE")
		os.Exit(2)
	}
	if err := writeAll(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, "manuals:", err)
		os.Exit(1)
	}
}

func writeAll(dir, version, date string) error {
	links := filepath.Join(dir, "salt-names", "bin")
	err := errors.Join(os.MkdirAll(links, 0o755), write(filepath.Join(dir, "natron"), cli.Natron(), version, date))
	for _, root := range cli.SaltNames() {
		err = errors.Join(err, write(filepath.Join(dir, "salt-names"), root, version, date), os.Symlink("natron", filepath.Join(links, root.Name())))
	}
	return err
}

func write(prefix string, root *cobra.Command, version, date string) error {
	files := map[string][]byte{}
	for _, cmd := range clidoc.Commands(root) {
		files["man/man1/"+clidoc.PageName(cmd)+".1"] = []byte(clidoc.Man(cmd, version, date))
	}
	var bash, zsh, fish bytes.Buffer
	err := errors.Join(root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh), root.GenFishCompletion(&fish, true))
	files["bash-completion/completions/"+root.Name()] = bash.Bytes()
	files["zsh/site-functions/_"+root.Name()] = zsh.Bytes()
	files["fish/vendor_completions.d/"+root.Name()+".fish"] = fish.Bytes()
	for name, content := range files {
		path := filepath.Join(prefix, "share", name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644))
	}
	return err
}
