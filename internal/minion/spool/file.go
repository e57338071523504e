package spool

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"time"

	"github.com/natron/natron/internal/atomicfile"
	"github.com/natron/natron/internal/wire"
)

const (
	format = 1
	// A frame is a checksum of the rest, the payload's length, an item's number, and the payload.
	frameBytes = 4 + 4 + 8
	// jobBytes is about what a job takes in a file that was just written.
	jobBytes = 32
	// slack is how much waste is never worth a rewrite.
	slack = 256 << 10
	// unsynced is more than the items that can ever be waiting for an fsync.
	unsynced = 1 << 24
)

// record is one change. The first in a file is its head.
type record struct {
	Head         *head      `pack:"head"`
	Begun        string     `pack:"begun"`
	Fun          string     `pack:"fun"`
	Item         *wire.Item `pack:"item"`
	Acknowledged uint64     `pack:"acknowledged"`
}

type head struct {
	Format int      `pack:"format"`
	ID     string   `pack:"id"`
	Last   uint64   `pack:"last"`
	Done   []string `pack:"done"`
}

func frame(number uint64, payload []byte) []byte {
	out := make([]byte, 4, frameBytes+len(payload))
	out = binary.BigEndian.AppendUint32(out, uint32(len(payload)))
	out = append(binary.BigEndian.AppendUint64(out, number), payload...)
	binary.BigEndian.PutUint32(out, crc32.ChecksumIEEE(out[4:]))
	return out
}

// unframe reads the first frame of data, if that is whole and sound.
func unframe(data []byte) (number uint64, payload []byte, ok bool) {
	if len(data) < frameBytes {
		return 0, nil, false
	}
	end := frameBytes + uint64(binary.BigEndian.Uint32(data[4:]))
	if end > uint64(len(data)) || crc32.ChecksumIEEE(data[4:end]) != binary.BigEndian.Uint32(data) {
		return 0, nil, false
	}
	return binary.BigEndian.Uint64(data[8:]), data[frameBytes:end], true
}

// read applies the file's records, up to the first that is torn.
func (s *Spool) read() (damaged int, err error) {
	data, err := os.ReadFile(s.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	for {
		number, payload, ok := unframe(data)
		if !ok {
			return damaged + len(data), nil
		}
		data, s.last = data[frameBytes+len(payload):], max(s.last, number)
		var r record
		switch err := s.codec.Unmarshal(payload, &r); {
		case err != nil: // sealed with a key that is gone, which need not cost the rest
			damaged += len(payload)
			continue
		case r.Head != nil && r.Head.Format > format:
			return 0, fmt.Errorf("%s was written by a newer natron", s.path)
		case r.Item != nil:
			r.Item.Number = number
		}
		s.apply(r, len(payload))
	}
}

// leap passes every number that may have been sent. The clock serves for a file that
// has gone back in time, as in a machine that is restored from a snapshot.
func (s *Spool) leap() {
	s.id = cmp.Or(s.id, rand.Text())
	s.last = max(s.last+unsynced, uint64(max(time.Now().UnixMicro(), 0)))
}

// commit applies and appends a record without an item. The caller holds mu.
func (s *Spool) commit(r record) {
	s.apply(r, 0)
	s.append(0, s.codec.Marshal(&r))
}

// append leaves a failure to the next sync. The caller holds mu.
func (s *Spool) append(number uint64, payload []byte) {
	s.written++
	if !s.broken {
		n, err := s.file.Write(frame(number, payload))
		s.size, s.broken = s.size+n, err != nil
	}
}

// sync returns once all that has been appended is durable.
func (s *Spool) sync() error {
	s.mu.Lock()
	wanted := s.written
	s.mu.Unlock()

	s.syncing.Lock()
	defer s.syncing.Unlock()
	s.mu.Lock()
	file, written, broken := s.file, s.written, s.broken
	s.mu.Unlock()
	switch {
	case s.synced >= wanted:
		return nil
	case !broken && file.Sync() == nil:
		s.synced = written
		return nil
	}
	// After a failed write or fsync, nothing in the old file can be counted on.
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.rewrite(); err != nil {
		return fmt.Errorf("write the minion's spool: %w", err)
	}
	return nil
}

// rewrite replaces the file with one of the present state. The caller holds both locks.
func (s *Spool) rewrite() error {
	if s.closed {
		return fs.ErrClosed
	}
	s.broken = true
	size, err := s.writeState()
	if err != nil {
		return err
	}
	file, err := os.OpenFile(s.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	if s.file != nil {
		_ = s.file.Close() // it has been replaced
	}
	s.file, s.size, s.synced, s.broken = file, size, s.written, false
	return nil
}

func (s *Spool) writeState() (size int, err error) {
	file, err := atomicfile.Create(s.path, 0o600)
	if err != nil {
		return 0, err
	}
	defer file.Discard()
	out := bufio.NewWriter(file)
	put := func(number uint64, r record) {
		n, _ := out.Write(frame(number, s.codec.Marshal(&r))) // Flush repeats the error
		size += n
	}
	put(0, record{Head: &head{format, s.id, s.last, s.done}})
	for jid, j := range s.jobs {
		if j.stage == begun {
			put(0, record{Begun: jid, Fun: j.fun})
		}
	}
	for _, e := range s.pending {
		// So that a job does not run again if its return turns out to be unreadable.
		if e.item.Return != nil {
			put(0, record{Begun: e.item.JID, Fun: e.item.Return.Fun})
		}
		put(e.item.Number, record{Item: &e.item})
	}
	if err := out.Flush(); err != nil {
		return 0, err
	}
	return size, file.Commit()
}
