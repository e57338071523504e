package proc

import (
	"errors"
	"fmt"
	"syscall"
	"time"
)

// killWait bounds the wait after SIGKILL, which cannot end a process that is
// stuck in the kernel or that belongs to another user.
const killWait = 5 * time.Second

// endGroup asks a process group to end, kills it after the grace, and returns
// when it is gone.
func endGroup(pgid int, grace time.Duration) error {
	if signalGroup(pgid, syscall.SIGTERM, grace) || signalGroup(pgid, syscall.SIGKILL, killWait) {
		return nil
	}
	return fmt.Errorf("process group %d is still there %s after SIGKILL", pgid, killWait)
}

// signalGroup reports whether the group ended in time. It has to poll, as only
// a parent is told of a process's end.
func signalGroup(pgid int, signal syscall.Signal, patience time.Duration) (gone bool) {
	_ = syscall.Kill(-pgid, signal) // whether it worked shows below
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; time.Now().Before(deadline); pause = min(2*pause, 100*time.Millisecond) {
		time.Sleep(pause)
		if errors.Is(syscall.Kill(-pgid, 0), syscall.ESRCH) || onlyZombies(pgid) {
			return true
		}
	}
	return false
}
