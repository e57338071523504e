package driver

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/history"
	"github.com/natron/natron/internal/journal"
)

// Tell gives an input to the partitions that it concerns, and returns once what follows from it is on disk.
func (d *Driver) Tell(ctx context.Context, in core.Input) (err error) {
	switch in := in.(type) {
	case core.Delivered:
		return d.deliver(ctx, in)
	case core.Pausing:
		_, err = d.askAll(ctx, request{Pausing: &in})
		return err
	case core.GivenUp:
		// Only its holder knows how a job stands. If that is now another master, it waits anew.
		partition, err := d.locateJob(ctx, in.JID)
		if err != nil {
			return err
		}
		return d.tellHere(ctx, d.held[partition].Load(), in)
	}
	for _, l := range d.loops() {
		err = errors.Join(err, d.tellHere(ctx, l, in))
	}
	return err
}

func (d *Driver) tellHere(ctx context.Context, l *loop, in core.Input) error {
	if l == nil {
		return nil
	}
	_, err := l.ask(ctx, in)
	if d.config.Member != nil && errors.Is(err, journal.ErrStopped) {
		return nil
	}
	return err
}

// deliver gives each item to its job's partition, or else to the minion's. As that is always
// the same one, each partition knows a repeat of its own items.
func (d *Driver) deliver(ctx context.Context, in core.Delivered) (err error) {
	if len(d.held) == 1 {
		_, err = d.ask(ctx, request{Delivered: &in})
		return err
	}
	var requests []request
	for _, item := range in.Items {
		partition := d.Layout().Of(in.Minion)
		if item.JID != "" {
			if partition, err = d.locateJob(ctx, item.JID); err != nil {
				return err
			}
		}
		i := slices.IndexFunc(requests, func(r request) bool { return r.Partition == partition })
		if i < 0 {
			i, requests = len(requests), append(requests, request{Partition: partition, Delivered: &core.Delivered{Minion: in.Minion, Spool: in.Spool}})
		}
		requests[i].Delivered.Items = append(requests[i].Delivered.Items, item)
	}
	_, err = d.askEach(ctx, requests)
	return err
}

func (d *Driver) locateJob(ctx context.Context, jid string) (int, error) {
	if layout := d.Layout(); len(d.held) == 1 || !layout.Older(jid) {
		return layout.OfID(jid), nil
	}
	job, err := d.history.Job(ctx, jid)
	if errors.Is(err, history.ErrNotFound) {
		return d.Layout().OfID(jid), nil
	}
	if err != nil {
		return 0, err
	}
	return d.locateRun(ctx, job.Run)
}

func (d *Driver) locateRun(ctx context.Context, id string) (int, error) {
	layout := d.Layout()
	for len(d.held) > 1 && layout.Older(id) {
		run, err := d.history.Lookup(ctx, id)
		switch {
		case errors.Is(err, history.ErrNotFound):
			return layout.OfID(id), nil
		case err != nil:
			return 0, err
		case run.Opened.Parent == nil:
			return layout.OfRun(run.Opened), nil
		}
		id = run.Opened.Parent.Run
	}
	return layout.OfID(id), nil
}

// askAbout brings a request to the partition of a run.
func (d *Driver) askAbout(ctx context.Context, run string, r request) (_ response, err error) {
	if r.Partition, err = d.locateRun(ctx, run); err != nil {
		return response{}, err
	}
	return d.ask(ctx, r)
}

// placeRun chooses the partition of a new run: its caller's, or else one of this master's if it has any.
func (d *Driver) placeRun(ctx context.Context, caller string) int {
	loops := d.loops()
	if len(loops) == 0 {
		return rand.IntN(len(d.held))
	}
	for i := 0; caller != "" && len(loops) > 1 && i < len(loops); i++ {
		var open bool
		if loops[i].look(ctx, func(p *core.Partition) { open = p.Open(caller) }) == nil && open {
			return loops[i].index
		}
	}
	return loops[rand.IntN(len(loops))].index
}
