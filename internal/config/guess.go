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
// Without a file to go by it returns "", or a mistyped dir would lead to another master.
func GuessSocket(dir string) string {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return ""
	}
	dropIns, _ := expand(dir, "master.d/*.conf") // any fault has been reported
	m := Master{Common: Common{RootDir: "/"}}
	socket := ""
	for _, file := range append([]string{filepath.Join(dir, "master")}, dropIns...) {
		data, err := os.ReadFile(file)
		if err != nil {
			continue
		}
		text := string(data)
		if isUTF16(text) {
			text = strings.ReplaceAll(text[2:], "\x00", "") // which leaves its ASCII readable
		}
		if found := rootDirLine().FindStringSubmatch(text); found != nil {
			m.RootDir = absolute(dir, strings.Trim(found[1], `"'`))
		}
		socket = m.Socket()
	}
	return socket
}
