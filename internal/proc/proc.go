// Package proc runs commands, each in a process group of its own.
//
// A command that is cancelled or outlives its time-out ends together with its
// whole group. What a command leaves behind when it ends by itself is taken for
// a daemon, and lives on.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Command is a program to run.
type Command struct {
	// Args starts with the program, which is looked up in the PATH of Env.
	Args []string
	// Dir is the working directory, or "" for natron's.
	Dir string
	// Env is the whole environment, in which a later entry wins. Nil stands for [Environ].
	Env   []string
	Stdin string
	// Umask and Account are natron's own unless set.
	Umask   *fs.FileMode
	Account *Account
	// Timeout limits the command's life, unless it is zero.
	Timeout time.Duration
	// MergeStderr sends both streams to [Result.Stdout], in the order of writing.
	MergeStderr bool
	// Contained ends the command once a stream passes [MaxOutput], and lets nothing in its group outlive it.
	Contained bool
}

// Result is how a command ended.
type Result struct {
	PID int
	// Code is the exit code, or minus the number of the signal that ended the command.
	Code int
	// Stdout and Stderr are cut at [MaxOutput], and then end with a line that says so.
	Stdout, Stderr string
	TimedOut       bool
	// Flooded is set if a stream was cut.
	Flooded bool
}

// Runner runs commands. It is safe for concurrent use.
type Runner struct {
	notes notes
	grace time.Duration // from SIGTERM to SIGKILL
}

// New returns a runner that notes its running commands in dir, for
// [Runner.Reap]. With "" it notes nothing.
func New(dir string) *Runner { return &Runner{newNotes(dir), 2 * time.Second} }

// Run runs a command to its end. The error is for one that could not start, was
// cancelled or could not be ended; an exit code or a time-out is in the result.
func (r *Runner) Run(ctx context.Context, c Command) (Result, error) {
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	cmd, err := c.prepare()
	if err != nil {
		return Result{}, err
	}
	out, err := capture(cmd, c.MergeStderr)
	if err != nil {
		return Result{}, err
	}
	err = start(cmd)
	out.started()
	var result Result
	if err == nil {
		defer r.notes.add(cmd.Process.Pid)()
		result, err = r.wait(ctx, cmd, c, out.full)
	}
	result.Stdout, result.Stderr = out.finish()
	result.Flooded = slices.ContainsFunc(out.streams, func(s *stream) bool { return s.dropped > 0 })
	return result, err
}

// Start starts a command that may outlive natron, and returns its process id.
// Its output is discarded. If natron sees it end, it calls ended.
func (r *Runner) Start(c Command, ended func()) (pid int, err error) {
	cmd, err := c.prepare()
	if err != nil {
		return 0, err
	}
	if err := start(cmd); err != nil {
		return 0, err
	}
	go func() {
		defer ended()
		_, _ = r.wait(context.Background(), cmd, c, nil) // nobody is left to tell
	}()
	return cmd.Process.Pid, nil
}

func (r *Runner) wait(ctx context.Context, cmd *exec.Cmd, c Command, full <-chan struct{}) (Result, error) {
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // cmd.ProcessState tells all that matters
	}()
	var expired <-chan time.Time
	if c.Timeout > 0 {
		expired = time.After(c.Timeout)
	}
	if !c.Contained {
		full = nil
	}
	result := Result{PID: cmd.Process.Pid}
	var cancelled error
	select {
	case <-exited:
		result.Code = exitCode(cmd.ProcessState)
		if !c.Contained || errors.Is(syscall.Kill(-result.PID, 0), syscall.ESRCH) {
			return result, nil
		}
	case <-full:
	case <-expired:
		result.TimedOut = true
	case <-ctx.Done():
		cancelled = context.Cause(ctx)
	}
	if err := endGroup(result.PID, r.grace); err != nil {
		return result, errors.Join(cancelled, err)
	}
	<-exited
	result.Code = exitCode(cmd.ProcessState)
	return result, cancelled
}

func exitCode(state *os.ProcessState) int {
	if state != nil {
		if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			return -int(status.Signal())
		}
	}
	return state.ExitCode()
}

func (c Command) prepare() (*exec.Cmd, error) {
	if len(c.Args) == 0 {
		return nil, errors.New("the command is empty")
	}
	if c.Env == nil {
		c.Env = Environ()
	}
	program, err := c.program()
	if err != nil {
		return nil, err
	}
	credential, err := c.Account.credential()
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{
		Path: program, Args: c.Args, Dir: c.Dir, Env: c.Env, WaitDelay: linger,
		// A new session is a new group too. It also has no terminal, so a
		// password prompt fails instead of stopping the command for good.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Credential: credential},
	}
	if c.Stdin != "" {
		cmd.Stdin = strings.NewReader(c.Stdin)
	}
	if c.Umask != nil {
		// Go cannot set a child's umask alone, so a shell does it on the way.
		cmd.Path = "/bin/sh"
		cmd.Args = append([]string{"sh", "-c", fmt.Sprintf(`umask %04o && exec "$@"`, uint32(*c.Umask)), "sh", program}, c.Args[1:]...)
	}
	return cmd, nil
}

func start(cmd *exec.Cmd) error {
	err := cmd.Start()
	if err == nil {
		return nil
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	switch {
	case errors.Is(err, syscall.E2BIG):
		return fmt.Errorf("start %s: %w; pass long text on stdin or in a file", cmd.Path, err)
	case errors.Is(err, syscall.EINVAL):
		return fmt.Errorf("start %s: an argument holds a NUL byte", cmd.Path)
	case cmd.Dir != "":
		// The system does not say which of the two was at fault.
		return fmt.Errorf("start %s in %s: %w", cmd.Path, cmd.Dir, err)
	}
	return fmt.Errorf("start %s: %w", cmd.Path, err)
}
