package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

// Fields of /proc/PID/stat, counted from the one after the program's name.
const (
	statState = 0
	statGroup = 2
	statStart = 19
)

// stat returns nil if there is no such process.
func stat(pid string) []string {
	data, _ := os.ReadFile("/proc/" + pid + "/stat")
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if len(fields) <= statStart {
		return nil
	}
	return fields
}

// inspect returns when a process began, counted from the boot, or "" if there
// is none. A zombie has a birth, but is not running.
func inspect(pid int) (birth string, running bool) {
	fields := stat(strconv.Itoa(pid))
	if fields == nil {
		return "", false
	}
	return fields[statStart], fields[statState] != "Z"
}

func bootID() string {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return "unknown"
	}
	return string(bytes.TrimSpace(id))
}

// onlyZombies reports whether all that is left of a group is waiting to be
// collected, which in a container without an init may never happen.
func onlyZombies(pgid int) bool {
	entries, _ := os.ReadDir("/proc")
	group, zombies := strconv.Itoa(pgid), false
	for _, entry := range entries {
		if fields := stat(entry.Name()); fields != nil && fields[statGroup] == group {
			if fields[statState] != "Z" {
				return false
			}
			zombies = true
		}
	}
	return zombies
}
