//go:build !linux

package proc

import (
	"strconv"

	"github.com/shirou/gopsutil/v4/process"
)

// inspect returns when a process began, or "" if there is none.
func inspect(pid int) (birth string, running bool) {
	began, err := (&process.Process{Pid: int32(pid)}).CreateTime()
	if err != nil {
		return "", false
	}
	return strconv.FormatInt(began, 10), true
}

// bootID has no boots to tell apart here, where a birth is a time of day.
func bootID() string { return "any" }

// onlyZombies need not look here, where init always collects them.
func onlyZombies(int) bool { return false }
