package netapi

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/natron/natron/value"
)

// openTime is how long salt-api has to begin a stream.
const openTime = 30 * time.Second

// Event is one event of Salt's.
type Event struct {
	Tag  string
	Data value.Map
	// Sum is the same in each stream that has the event. Salt's time stamp is a part of it.
	Sum [sha256.Size]byte
	// Unreadable, if set, is why there is no tag or data.
	Unreadable error
}

// Stream is Salt's events from the moment it was opened.
type Stream struct {
	// Events is closed when the stream ends, and Err then says why.
	Events <-chan Event
	Err    error
	// Renew is when to open another, as Salt ends this one with its token.
	Renew time.Time

	cancel context.CancelFunc
}

// Listen returns once salt-api is listening on Salt's bus.
func (c *Client) Listen(ctx context.Context) (*Stream, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer time.AfterFunc(openTime, cancel).Stop()
	response, s, err := c.authorized(ctx, http.MethodGet, "/events", nil) //nolint:bodyclose // the reader below closes it
	if err != nil {
		cancel()
		return nil, err
	}
	lines := bufio.NewReaderSize(response.Body, 64<<10)
	// salt-api sends its first line after it has subscribed.
	if first, err := readLine(lines); err != nil || !bytes.HasPrefix(first, []byte("retry:")) {
		cancel()
		return nil, errors.Join(errors.New("salt-api's /events did not begin a stream of events"), err, response.Body.Close())
	}
	events := make(chan Event)
	stream := &Stream{Events: events, Renew: s.renew, cancel: cancel}
	go func() {
		defer close(events)
		defer response.Body.Close()
		stream.Err = read(lines, events)
	}()
	return stream, nil
}

// Close ends a stream, if there is one, and waits for its reader.
func (s *Stream) Close() {
	if s == nil {
		return
	}
	s.cancel()
	for open := true; open; {
		_, open = <-s.Events
	}
}

var errTooLong = fmt.Errorf("it has more than %d MiB", MaxBytes>>20)

// read takes only the lines of data, each of which holds a whole event with its tag.
func read(lines *bufio.Reader, events chan<- Event) error {
	for {
		line, err := readLine(lines)
		switch text, isData := bytes.CutPrefix(line, []byte("data:")); {
		case errors.Is(err, errTooLong):
			events <- Event{Unreadable: err}
		case errors.Is(err, io.EOF):
			return errors.New("salt-api ended the stream")
		case err != nil:
			return fmt.Errorf("the stream from salt-api broke: %w", err)
		case isData:
			event, err := parse(string(text))
			events <- Event{Tag: Text(event, "tag"), Data: Within(event, "data"), Sum: sha256.Sum256(text), Unreadable: err}
		}
	}
}

// readLine passes over a line that is too long.
func readLine(lines *bufio.Reader) (line []byte, err error) {
	for size := 0; ; {
		part, err := lines.ReadSlice('\n')
		if size += len(part); size <= MaxBytes {
			line = append(line, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err == nil && size > MaxBytes:
			return nil, errTooLong
		default:
			return line, err
		}
	}
}
