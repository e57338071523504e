package agent

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/natron/natron/internal/minion/spool"
	"github.com/natron/natron/internal/saltfmt"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// cutTo is what is kept of each text in a return that is too large as a whole.
const cutTo = 64 << 10

func failure(err error) wire.Return {
	return wire.Return{Value: value.MarkedStr(err.Error(), value.Outside), Retcode: 1}
}

// returnOf is the return of a function that has ended. Cancelled says why its job was, if it was.
func returnOf(result orchestrate.Result, err, cancelled error) wire.Return {
	r := wire.Return{Value: saltfmt.Returned(result)}
	switch {
	case err != nil:
		r = failure(err)
	case result.Await != nil:
		r = failure(errors.New("the function has to wait, which only a step of a run can"))
	case result.Verdict == orchestrate.Failed:
		r.Retcode = cmp.Or(result.Retcode, 1)
	}
	// A state run names the cause in its steps. Anything else must not hide it.
	if _, steps := r.Value.(value.Map); cancelled != nil && r.Retcode != 0 && !steps {
		if text, _ := r.Value.(value.String); !strings.Contains(text.Text(), cancelled.Error()) {
			r.Value = value.Str(cancelled.Error())
		}
	}
	return r
}

// queue puts a return in the spool: whole, or else with its texts cut, or else as a failure.
func (a *Agent) queue(jid string, r wire.Return) {
	err := a.spool.Return(jid, r)
	if errors.Is(err, wire.ErrTooLarge) || errors.Is(err, spool.ErrFull) {
		short := r
		short.Value = (&cutter{values: 1 << 20}).cut(r.Value)
		err = a.spool.Return(jid, short)
	}
	if errors.Is(err, spool.ErrUnfit) || errors.Is(err, spool.ErrFull) {
		err = a.spool.Return(jid, withoutValue(r, err))
	}
	if err != nil {
		a.Logger.Error("a job's return will be lost if the minion stops before the master has it", "jid", jid, "error", err)
	}
}

// withoutValue returns the failure that stands in for a return.
func withoutValue(r wire.Return, why error) wire.Return {
	stand := failure(fmt.Errorf("the job ended with retcode %d, but its return was dropped: %.1000w", r.Retcode, why))
	stand.Fun, stand.Retcode = fmt.Sprintf("%.200s", r.Fun), cmp.Or(r.Retcode, 1)
	if r.Scheduled != nil {
		stand.Scheduled = &wire.Scheduled{Name: r.Scheduled.Name}
	}
	return stand
}

// cutter shortens long texts, in no more than so many values: a return can have more
// of them than there is memory to copy.
type cutter struct{ values int }

func (c *cutter) cut(v value.Value) value.Value {
	if c.values--; c.values < 0 {
		return v
	}
	switch v := v.(type) {
	case value.String:
		return cutText(v)
	case value.List:
		items := v.Items()
		for i, item := range items {
			items[i] = c.cut(item)
		}
		return value.NewList(items...)
	case value.Map:
		var b value.MapBuilder
		for key, item := range v.All() {
			b.Put(key, c.cut(item))
		}
		return b.Map()
	}
	return v
}

func cutText(s value.String) value.String {
	if s.Len() <= cutTo {
		return s
	}
	end := cutTo
	for end > cutTo-utf8.UTFMax && !utf8.RuneStart(s.Text()[end]) {
		end--
	}
	return value.Concat(s.Slice(0, end), value.Str(fmt.Sprintf("\n[natron: %d more bytes were cut, as the return was too large to send]", s.Len()-end)))
}
