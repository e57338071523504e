package wire

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/natron/natron/internal/pack"
)

const (
	// MaxMessage is the largest request, answer or job, in bytes.
	MaxMessage = 64 << 20
	// Larger ones than this cross in parts, each acknowledged before the next, so
	// that they hold up nothing else on the connection.
	partSize = 512 << 10
	maxDepth = 500

	putPart, getPart = "part-put", "part-get"
)

// Method is a call from a minion to its master.
type Method[Request, Answer any] string

// frame carries a request or an answer, or a part of one.
type frame struct {
	Data []byte `pack:"data"`
	// Stream names the parts that the master holds, and Offset is this one's place.
	Stream string `pack:"stream"`
	Offset int    `pack:"offset"`
	// Size is that of a whole answer, on its first part.
	Size int `pack:"size"`

	Error    string `pack:"error"`
	NotExist bool   `pack:"not_exist"`
	Again    bool   `pack:"again"`
}

// ErrAgain is wrapped by a handler's error to have the caller try again later.
var ErrAgain = errors.New("the master cannot answer now")

// ErrTooLarge is wrapped by the error for a message past [MaxMessage].
var ErrTooLarge = fmt.Errorf("larger than the limit of %d MiB", MaxMessage>>20)

// RemoteError is a handler's error. It keeps [fs.ErrNotExist].
type RemoteError struct {
	Message  string
	notExist bool
}

func (e *RemoteError) Error() string { return e.Message }

// Is reports whether the handler's error was [fs.ErrNotExist].
func (e *RemoteError) Is(target error) bool { return e.notExist && target == fs.ErrNotExist }

func newCodec() *pack.Codec { return &pack.Codec{MaxDepth: maxDepth} }

// Call makes the call, and waits for a master that is away as [Client] says.
func (m Method[Request, Answer]) Call(ctx context.Context, c *Client, request Request) (answer Answer, err error) {
	data, err := c.call(ctx, string(m), c.codec.Marshal(&request))
	if err == nil {
		err = c.codec.Unmarshal(data, &answer)
	}
	return answer, err
}

// Serve sets the handler, which is given the caller's proven id. Call it before [Server.Run].
func (m Method[Request, Answer]) Serve(s *Server, handle func(ctx context.Context, id string, request Request) (Answer, error)) {
	s.handlers[string(m)] = func(ctx context.Context, id string, data []byte) ([]byte, error) {
		var request Request
		if err := s.codec.Unmarshal(data, &request); err != nil {
			return nil, fmt.Errorf("the request to %s is malformed: %w", m, err)
		}
		answer, err := handle(ctx, id, request)
		if err != nil {
			return nil, err
		}
		return s.codec.Marshal(&answer), nil
	}
}
