package saltfmt

import (
	"fmt"
	"time"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// JobArgs returns a job's arguments as Salt lists them: the named ones last, in a map.
func JobArgs(job *orchestrate.Job) value.List {
	if job.Kwargs.Len() == 0 {
		return job.Args
	}
	return job.Args.Append(job.Kwargs.With("__kwarg__", value.Bool(true)))
}

// JobStarted returns Salt's event for a new job.
func JobStarted(jid string, job *orchestrate.Job, user string) (tag string, data value.Map) {
	return "salt/job/" + jid + "/new", value.NewMap(
		value.F("jid", value.Str(jid)), value.F("tgt_type", value.Str(job.TargetType)), value.F("tgt", job.Target),
		value.F("user", value.Str(user)), value.F("fun", value.Str(job.Fun)), value.F("arg", JobArgs(job)),
		value.F("minions", value.Strings(job.Minions...)), value.F("missing", value.Strings(job.Missing...)),
	)
}

// JobReturned returns Salt's event for a minion's return. One that the master no
// longer awaited also has late.
func JobReturned(jid string, job *orchestrate.Job, a orchestrate.Answer, late bool) (tag string, data value.Map) {
	data = value.NewMap(
		value.F("cmd", value.Str("_return")), value.F("id", value.Str(a.Minion)),
		value.F("success", value.Bool(a.Status == orchestrate.MinionOK)), value.F("return", a.Return), value.F("retcode", value.Int(a.Retcode)),
		value.F("jid", value.Str(jid)), value.F("fun", value.Str(job.Fun)), value.F("fun_args", JobArgs(job)),
	)
	if len(job.Returners) > 0 {
		data = data.With("ret", value.Strings(job.Returners...))
	}
	if late {
		data = data.With("late", value.Bool(true))
	}
	return "salt/job/" + jid + "/ret/" + a.Minion, data
}

// MinionEvent returns the data of an event that a minion sent, with its proven id.
func MinionEvent(id, tag string, data value.Value) value.Map {
	return value.NewMap(
		value.F("id", value.Str(id)), value.F("cmd", value.Str("_minion_event")), value.F("pretag", nil),
		value.F("data", data), value.F("tag", value.Str(tag)),
	)
}

// Answer is what Salt shows for a minion: its return, or else why there is none.
func Answer(a orchestrate.Answer) value.Value {
	if a.Returned() {
		return a.Return
	}
	return value.MarkedStr(fmt.Sprintf("Minion did not return. [%s: %s]", a.Status, a.Reason), value.Outside)
}

// Answers maps each minion to its [Answer].
func Answers(answers []orchestrate.Answer) value.Map {
	var b value.MapBuilder
	b.Grow(len(answers))
	for _, a := range answers {
		b.Put(value.MarkedStr(a.Minion, value.Outside), Answer(a))
	}
	return b.Map()
}

// JobInfo describes a job as Salt's jobs runner does.
func JobInfo(job *orchestrate.Job, user string, start time.Time) value.Map {
	return value.NewMap(
		value.F("Function", value.Str(job.Fun)), value.F("Arguments", JobArgs(job)),
		value.F("Target", job.Target), value.F("Target-type", value.Str(job.TargetType)),
		value.F("User", value.Str(user)), value.F("StartTime", value.Str(start.Format("2006, Jan 02 15:04:05.000000"))),
	)
}
