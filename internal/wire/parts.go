package wire

import (
	"crypto/rand"
	"fmt"
	"sync"
	"time"
)

const (
	// One minion may have this much held for it, in this many streams.
	maxHeld    = 2 * MaxMessage
	maxStreams = 32
	// A stream that is not touched for this long is dropped.
	streamLife = time.Minute
)

// parts holds the messages that are crossing in parts.
type parts struct {
	mu      sync.Mutex
	minions map[string]map[string]*stream
}

type stream struct {
	data   []byte
	expiry *time.Timer
}

// put adds a part of a request.
func (p *parts) put(id string, in frame) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.minions[id][in.Stream]
	switch {
	case in.Offset > MaxMessage-len(in.Data):
		return fmt.Errorf("the request is %w", ErrTooLarge)
	case s == nil && in.Offset != 0, s != nil && in.Offset != len(s.data):
		return fmt.Errorf("%w: it lacks the parts before this one", ErrAgain)
	}
	s, err := p.reserve(id, in.Stream, len(in.Data))
	if err == nil {
		s.data = append(s.data, in.Data...)
	}
	return err
}

// whole returns the request of which in is the last part.
func (p *parts) whole(id string, in frame) ([]byte, error) {
	if in.Stream == "" {
		return in.Data, nil
	}
	if err := p.put(id, in); err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.drop(id, in.Stream), nil
}

// offer returns the first part of an answer, and holds the rest.
func (p *parts) offer(id string, data []byte) (frame, error) {
	if len(data) <= partSize+partSize/2 {
		return frame{Data: data}, nil
	}
	if len(data) > MaxMessage {
		return frame{}, fmt.Errorf("the answer has %d bytes: %w", len(data), ErrTooLarge)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	name := rand.Text()
	s, err := p.reserve(id, name, len(data))
	if err != nil {
		return frame{}, err
	}
	s.data = data
	return frame{Data: data[:partSize], Stream: name, Size: len(data)}, nil
}

// get returns a further part of an answer.
func (p *parts) get(id string, in frame) (frame, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.minions[id][in.Stream]
	if s == nil || in.Offset < 0 || in.Offset >= len(s.data) {
		return frame{}, fmt.Errorf("%w: it no longer has that answer", ErrAgain)
	}
	s.expiry.Reset(streamLife)
	end := min(in.Offset+partSize, len(s.data))
	if end == len(s.data) {
		p.drop(id, in.Stream)
	}
	return frame{Data: s.data[in.Offset:end]}, nil
}

// reserve finds or makes a stream, if the minion has room for more bytes.
func (p *parts) reserve(id, name string, more int) (*stream, error) {
	streams := p.minions[id]
	for _, s := range streams {
		more += len(s.data)
	}
	s := streams[name]
	if more > maxHeld || s == nil && len(streams) == maxStreams {
		return nil, fmt.Errorf("%w: it holds too much for %s", ErrAgain, id)
	}
	if s != nil {
		s.expiry.Reset(streamLife)
		return s, nil
	}
	if p.minions == nil {
		p.minions = map[string]map[string]*stream{}
	}
	if streams == nil {
		p.minions[id] = map[string]*stream{}
	}
	s = &stream{expiry: time.AfterFunc(streamLife, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.drop(id, name)
	})}
	p.minions[id][name] = s
	return s, nil
}

// drop forgets a stream and returns its bytes. The caller holds mu.
func (p *parts) drop(id, name string) []byte {
	s := p.minions[id][name]
	if s == nil {
		return nil
	}
	s.expiry.Stop()
	if delete(p.minions[id], name); len(p.minions[id]) == 0 {
		delete(p.minions, id)
	}
	return s.data
}

func (p *parts) dropAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for id, streams := range p.minions {
		for name := range streams {
			p.drop(id, name)
		}
	}
}
