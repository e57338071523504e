package client

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/sleep"
)

// stream reads server-sent events, as the master writes them: with their data on one line.
type stream struct {
	io.Closer
	lines *bufio.Reader
}

func (c *Client) open(ctx context.Context, target string) (*stream, error) {
	response, err := c.send(ctx, http.MethodGet, target, nil) //nolint:bodyclose // the stream closes it
	if err != nil {
		return nil, err
	}
	return &stream{response.Body, bufio.NewReader(response.Body)}, nil
}

// next returns the next message. The end of the stream is an [ErrCutOff].
func (s *stream) next(ctx context.Context) (kind string, data []byte, err error) {
	for {
		line, err := s.lines.ReadBytes('\n')
		if err != nil {
			return "", nil, cutOff(ctx, err)
		}
		switch field, rest, _ := bytes.Cut(line[:len(line)-1], []byte(": ")); string(field) {
		case "event":
			kind = string(rest)
		case "data":
			if kind == "error" {
				return "", nil, problem(rest)
			}
			return kind, rest, nil
		}
	}
}

func problem(data []byte) error {
	var p api.Problem
	if err := decode(data, &p); err != nil {
		return err
	}
	return &Error{http.StatusInternalServerError, p.Error}
}

// resume repeats an attempt for as long as a restart of the master is what ends it.
func (c *Client) resume(ctx context.Context, attempt func() error) error {
	for {
		err := attempt()
		if !stopping(err) {
			return err
		}
		if c.config.Lost != nil {
			c.config.Lost()
		}
		if err := c.awaitReturn(ctx); err != nil {
			return err
		}
	}
}

func stopping(err error) bool {
	refusal, refused := errors.AsType[*Error](err)
	return errors.Is(err, ErrCutOff) || refused && refusal.Status == http.StatusServiceUnavailable
}

// awaitReturn asks a question that only a working master answers.
func (c *Client) awaitReturn(ctx context.Context) error {
	for deadline := time.Now().Add(max(RestartPatience, c.config.Patience)); ; {
		if !sleep.For(ctx, retryEvery) {
			return ctx.Err()
		}
		_, err := c.Runs(ctx, RunFilter{Window: Window{Limit: 1}})
		switch {
		case !stopping(err) && !errors.Is(err, ErrNoMaster):
			return err
		case time.Now().After(deadline):
			return fmt.Errorf("the master did not come back: %w", err)
		}
	}
}
