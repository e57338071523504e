package core

import (
	"fmt"

	"github.com/natron/natron/internal/pack"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// maxStowed bounds the records of a run that is stowed, as each wake reads them all again.
const maxStowed = 256

// Stowed stands in a checkpoint for the records of a run that waits.
type Stowed struct {
	// Records is their encoding, marked secret as it may hold secrets.
	Records value.String `pack:"records"`
}

// stow drops the machine of a run that only waits, and keeps its records encoded,
// in a fraction of the memory. Its waits stay as they are, so nothing is decoded
// until one of them ends.
func (p *Partition) stow(r *run) {
	if r.status == orchestrate.StatusWaiting && r.live != nil && len(r.records) <= maxStowed {
		r.stowed = &stowage{&p.codec, string(p.codec.Marshal(&r.records))}
		r.live, r.records = nil, nil
	}
}

type stowage struct {
	codec   *pack.Codec
	encoded string
}

func (s *stowage) records() (records []Record) {
	if err := s.codec.Unmarshal([]byte(s.encoded), &records); err != nil {
		panic(fmt.Sprintf("core: a run's own records do not decode: %v", err))
	}
	return records
}

func (r *run) planned() bool { return r.base != nil }

// machine returns nil until the run is planned.
func (r *run) machine() *orchestrate.Run {
	if r.stowed == nil {
		return r.live
	}
	r.records, r.stowed = append(r.stowed.records(), r.records...), nil
	for _, record := range r.records {
		switch {
		case record.Planned != nil:
			r.live = orchestrate.NewRun(record.Planned.Context(r.base, r.event), record.Planned.Plan)
		case record.Stepped != nil:
			for _, e := range record.Stepped.Effects {
				r.live.Apply(e)
			}
		}
	}
	return r.live
}

// appendRecords adds those that follow the run's Opened.
func (r *run) appendRecords(records []Record) []Record {
	if r.stowed != nil {
		records = append(records, Record{Stowed: &Stowed{value.MarkedStr(r.stowed.encoded, value.Secret)}})
	}
	return append(records, r.records...)
}

func (p *Partition) applyStowed(s *Stowed) {
	for _, record := range (&stowage{&p.codec, s.Records.Text()}).records() {
		p.Apply(record)
	}
}
