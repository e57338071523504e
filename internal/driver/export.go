package driver

import (
	"context"
	"slices"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/pack"
	"github.com/natron/natron/internal/seal"
)

// Export gives see the records of each commit from a time until now. They are encoded as
// in the log, with their secrets sealed. The first planned run has its base before it.
func (d *Driver) Export(ctx context.Context, since time.Time, see func(packed []byte) error) error {
	key, err := seal.Open(d.config.KeyFile)
	if err != nil {
		return err
	}
	first, err := d.log.FirstSince(ctx, since)
	if err != nil {
		return err
	}
	codec, based := &pack.Codec{Seal: key}, false
	for seq, head := max(first, d.log.Floor()), d.log.Head(); seq <= head; seq++ {
		commit, err := d.log.Read(ctx, seq)
		if err != nil {
			return err
		}
		records := commit.Records
		if i := slices.IndexFunc(records, func(r core.Record) bool { return r.Planned != nil }); i >= 0 && !based {
			if records, err = d.withBase(ctx, records[i].Planned.Run, records); err != nil {
				return err
			}
			based = true
		}
		if err := see(codec.Marshal(&records)); err != nil {
			return err
		}
	}
	return nil
}

func (d *Driver) withBase(ctx context.Context, id string, records []core.Record) ([]core.Record, error) {
	run, err := d.history.Lookup(ctx, id)
	if err != nil || run.Base.Seq == 0 {
		return records, err
	}
	commit, err := d.log.Read(ctx, run.Base.Seq)
	if err != nil || run.Base.Index >= len(commit.Records) {
		return records, err
	}
	return append([]core.Record{commit.Records[run.Base.Index]}, records...), nil
}
