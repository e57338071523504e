package sim

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/pillar"
	"github.com/natron/natron/internal/target"
	"github.com/natron/natron/internal/version"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// fleet is the world's minions, all of which are up.
type fleet struct{ *Sim }

func (fleet) Ping(_ context.Context, ids []string, _ time.Duration) ([]string, error) {
	return ids, nil
}

func (fleet) Version(string) string { return version.String() }

func (f fleet) Resolve(ctx context.Context, tgt value.Value, tgtType, delimiter string) (ids, missing []string, err error) {
	t, err := target.ParseDelimited(tgt, tgtType, delimiter, f.site.Settings.Nodegroups)
	if err != nil {
		return nil, nil, err
	}
	if f.current != nil && f.current.stub.Targets != nil {
		return slices.Sorted(slices.Values(f.current.stub.Targets)), nil, nil
	}
	for _, id := range slices.Sorted(maps.Keys(f.world.Minions)) {
		if t.Match(f.facts(ctx, id)) {
			ids = append(ids, id)
		}
	}
	if named, literal := t.IDs(); literal && tgtType != "" && tgtType != "glob" {
		missing = slices.DeleteFunc(slices.Sorted(slices.Values(named)), func(id string) bool { return slices.Contains(ids, id) })
	}
	return f.subset(ids), missing, nil
}

func (f fleet) facts(ctx context.Context, id string) target.Facts {
	grains := value.Marked(f.world.Minions[id].With("id", value.Str(id)), value.Outside).(value.Map)
	return target.Facts{ID: id, Grains: grains, Pillar: func() value.Map {
		data, _ := f.pillar.Compile(ctx, pillar.Request{ID: id, Grains: grains}) // a pillar with a fault holds nothing
		return data
	}}
}

// subset takes the first minions where a master would pick by chance.
func (f fleet) subset(ids []string) []string {
	if f.current != nil {
		if n, err := coerce.Int(f.current.Given.Get("subset")); err == nil && n > 0 {
			return ids[:min(n, len(ids))]
		}
	}
	return ids
}

func (s *Sim) dispatch(e core.Dispatch) {
	stub := s.jobs[e.JID].stub
	for _, id := range e.Minions {
		answer := orchestrate.Answer{Status: orchestrate.MinionOK}
		if i := slices.IndexFunc(stub.Answers, func(a orchestrate.Answer) bool { return glob.Match(a.Minion, id) }); i >= 0 {
			answer = stub.Answers[i]
		}
		answer.Minion = id
		if !answer.Returned() {
			s.Tell(s.now.Add(stub.Takes), core.GivenUp{JID: e.JID, Answer: answer})
			continue
		}
		if answer.Return == nil {
			answer.Return = madeUpReturn(e.Job.Fun, answer.Status == orchestrate.MinionOK)
		}
		if answer.Return = value.Marked(answer.Return, value.Outside); answer.Status == orchestrate.MinionFailed {
			answer.Retcode = max(answer.Retcode, 1)
		}
		s.Tell(s.now.Add(stub.Takes), core.Delivered{Minion: id, Items: []core.Item{{JID: e.JID, Fun: e.Job.Fun, Answer: &answer}}})
	}
}

func madeUpReturn(fun string, ok bool) value.Value {
	if family(fun) != "state" {
		return value.Bool(ok)
	}
	result := Success(!ok)
	return value.NewMap(value.F("test_|-simulated_|-simulated_|-nop", value.NewMap(
		value.F("result", value.Bool(ok)), value.F("changes", result.Changes), value.F("comment", result.Comment),
	)))
}
