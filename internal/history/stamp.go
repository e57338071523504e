package history

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"
	"time"
	"unicode"

	"github.com/natron/natron/orchestrate"
)

// The separators are control characters, which a label's parts never hold.
const (
	runID     = "\x00" // stands for the id of a run or a job in a digest's tags
	fieldEnd  = "\x01"
	ruleEnd   = "\x02"
	labelsEnd = "\x03"
	asks      = "\x04" // begins the label of a run that waits for approval
	labelEnd  = "\n"

	idDigits   = 20
	headerSize = 16
)

// stamp is what entries are selected by. It is stored ahead of each, so that a
// scan decodes only those that it returns.
type stamp struct {
	time   time.Time
	seq    uint64 // the entry's first commit
	status orchestrate.Status
	asking bool
	rules  []string
	tag    string
}

func (s stamp) append(out []byte) []byte {
	out = header{s.time.UnixMicro(), s.seq}.append(out)
	if s.asking {
		out = append(out, asks...)
	}
	out = append(append(out, s.status...), fieldEnd+ruleEnd...)
	for _, rule := range s.rules {
		out = append(append(out, printable(rule)...), ruleEnd...)
	}
	return append(append(append(out, fieldEnd...), printable(s.tag)...), labelEnd...)
}

func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' {
			return unicode.ReplacementChar
		}
		return r
	}, s)
}

// header begins an entry. It also begins a digest, with the least values in its block.
type header struct {
	micros int64
	seq    uint64
}

func (h header) append(out []byte) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(out, uint64(h.micros)), h.seq)
}

func headerOf(data []byte) header {
	return header{int64(binary.BigEndian.Uint64(data)), binary.BigEndian.Uint64(data[8:])}
}

// split takes a stored entry apart. Its label is the stamp's status, rules and tag.
func split(data []byte) (label, packed []byte) {
	label, packed, _ = bytes.Cut(data[headerSize:], []byte(labelEnd))
	return label, packed
}

// digest sums up a block of entries: their distinct labels, and apart from those
// the ids in their tags, which would otherwise make nearly every label distinct.
type digest struct {
	least       header
	labels, ids []byte
	seen        map[string]bool
	shape       []byte
}

func (d *digest) reset() {
	clear(d.seen)
	d.least, d.labels, d.ids = header{math.MaxInt64, math.MaxUint64}, d.labels[:0], append(d.ids[:0], '/')
}

func (d *digest) add(data []byte) {
	h := headerOf(data)
	d.least = header{min(d.least.micros, h.micros), min(d.least.seq, h.seq)}
	label, _ := split(data)
	tagAt := bytes.LastIndex(label, []byte(fieldEnd)) + 1
	d.shape = append(d.shape[:0], label[:tagAt]...)
	for part := range bytes.SplitAfterSeq(label[tagAt:], []byte("/")) {
		if id := bytes.TrimSuffix(part, []byte("/")); len(id) == idDigits && allDigits(string(id)) {
			d.ids = d.once(d.ids, id, "/")
			d.shape, part = append(d.shape, runID...), part[idDigits:]
		}
		d.shape = append(d.shape, part...)
	}
	d.labels = d.once(d.labels, d.shape, labelEnd)
}

func (d *digest) once(list, item []byte, end string) []byte {
	if d.seen[string(item)] {
		return list
	}
	d.seen[string(item)] = true
	return append(append(list, item...), end...)
}

func (d *digest) encode() []byte {
	out := d.least.append(make([]byte, 0, headerSize+len(d.labels)+1+len(d.ids)))
	return append(append(append(out, d.labels...), labelsEnd...), d.ids...)
}

func allDigits(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return true
}
