package cli

import (
	"context"
	"os"

	"golang.org/x/term"
)

// terminal returns the descriptor of a reader or a writer, if it is a terminal.
func terminal(stream any) (fd int, ok bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	fd = int(file.Fd())
	return fd, term.IsTerminal(fd)
}

// interruptibly returns what read does, unless ctx ends first. Nothing can cut a read
// of standard input short, so it is then left to end with the process.
func interruptibly(ctx context.Context, read func() ([]byte, error)) (string, error) {
	var text []byte
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return string(text), err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
