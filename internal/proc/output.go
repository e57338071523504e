package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// MaxOutput is how many bytes are kept of each of a command's two streams.
const MaxOutput = 16 << 20

const (
	// linger is how long the children of a command that has ended may still add to its output.
	linger = 250 * time.Millisecond
	// pipeSize is the most that a pipe holds.
	pipeSize = 1 << 20
)

// output collects what a command prints: stdout first, then stderr if it is apart.
type output struct {
	streams []*stream
	reading sync.WaitGroup
	full    chan struct{} // receives once a stream has been cut
}

func capture(cmd *exec.Cmd, merge bool) (*output, error) {
	o := &output{full: make(chan struct{}, 2)}
	for _, target := range []*io.Writer{&cmd.Stdout, &cmd.Stderr} {
		r, w, err := os.Pipe()
		if err != nil {
			o.started()
			o.finish()
			return nil, fmt.Errorf("collect the command's output: %w", err)
		}
		*target = w
		o.streams = append(o.streams, &stream{r: r, w: w, full: o.full})
		if merge {
			cmd.Stderr = w
			break
		}
	}
	return o, nil
}

// started lets go of the command's ends of the pipes, and begins to read.
func (o *output) started() {
	for _, s := range o.streams {
		s.w.Close()
		o.reading.Go(s.read)
	}
}

// finish returns the output of a command that has ended.
func (o *output) finish() (stdout, stderr string) {
	deadline := time.Now().Add(linger)
	for _, s := range o.streams {
		_ = s.r.SetReadDeadline(deadline) // fails only if the stream has been read to its end
	}
	o.reading.Wait()
	var texts [2]string
	for i, s := range o.streams {
		texts[i] = s.text()
	}
	return texts[0], texts[1]
}

// stream is one pipe from a command.
type stream struct {
	r, w    *os.File
	kept    strings.Builder
	dropped int64
	full    chan<- struct{}
}

func (s *stream) read() {
	defer s.r.Close()
	buf := make([]byte, 4096)
	for {
		n, err := s.r.Read(buf)
		s.keep(buf[:n])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			s.readPending(buf)
			discardRest(s.r)
		}
		if err != nil {
			return
		}
	}
}

// readPending takes what the pipe holds now, without waiting: on a busy machine
// the deadline can pass before the command's last words have been read.
func (s *stream) readPending(buf []byte) {
	conn, err := s.r.SyscallConn()
	if err != nil {
		return
	}
	_ = conn.Control(func(fd uintptr) { // fails only for a closed file
		for range pipeSize / len(buf) {
			n, err := syscall.Read(int(fd), buf)
			if n == 0 || err != nil {
				return
			}
			s.keep(buf[:n])
		}
	})
}

func (s *stream) keep(data []byte) {
	n := min(len(data), MaxOutput-s.kept.Len())
	s.kept.Write(data[:n])
	if s.dropped == 0 && n < len(data) {
		s.full <- struct{}{}
	}
	s.dropped += int64(len(data) - n)
}

func (s *stream) text() string {
	if s.dropped > 0 {
		fmt.Fprintf(&s.kept, "\n[output cut at %d MiB: %d more bytes were dropped]\n", MaxOutput>>20, s.dropped)
	}
	return s.kept.String()
}

// discardRest hands a pipe that a daemon still holds to a detached cat, which
// ends when the daemon does. With no reader the daemon's next write would kill
// it, and a reader inside natron would put that off only until natron stops.
func discardRest(pipe *os.File) {
	cmd := exec.Command("/bin/sh", "-c", "cat <&3 &")
	cmd.Dir, cmd.Env = "/", []string{"PATH=" + os.Getenv("PATH") + ":" + systemPath}
	cmd.ExtraFiles = []*os.File{pipe}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	_ = cmd.Run() // at worst the daemon finds its output closed
}
