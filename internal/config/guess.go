package config

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/natron/natron/internal/lazy"
)

var rootDirLine = lazy.Regexp(`(?m)^(?:\x{feff}|\{?\s*")?root_dir"?\s*:\s*("[^"]*"|'[^']*'|[^\s#]+)`)

// GuessSocket returns where the socket of dir's master probably is, from settings that
// do not load. A master goes on serving after a bad edit, and must still be reachable.
func GuessSocket(dir string) string {
	dir, _ = filepath.Abs(dir)                                            // "" on failure, which finds nothing
	dropIns, _ := filepath.Glob(filepath.Join(dir, "master.d", "*.conf")) // fails only on an odd dir
	m := Master{Common: Common{RootDir: "/"}}
	for _, file := range append([]string{filepath.Join(dir, "master")}, dropIns...) {
		text, _ := os.ReadFile(file) // the fault has been reported
		if found := rootDirLine().FindSubmatch(text); found != nil {
			m.RootDir = absolute(dir, strings.Trim(string(found[1]), `"'`))
		}
	}
	return m.Socket()
}
