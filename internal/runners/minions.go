package runners

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func statuses() []orchestrate.MinionStatus {
	return []orchestrate.MinionStatus{
		orchestrate.MinionOK, orchestrate.MinionFailed, orchestrate.MinionLost, orchestrate.MinionUnknown, orchestrate.MinionNotAttempted,
	}
}

func keyOf(status orchestrate.MinionStatus) string {
	return strings.ReplaceAll(string(status), " ", "_")
}

// idList returns ids, which minions choose themselves, as outside text.
func idList(ids []string) value.Value { return value.Marked(value.Strings(ids...), value.Outside) }

// byStatus returns a result's "minions": the ids under each status.
func byStatus(ids map[orchestrate.MinionStatus][]string) value.Map {
	var minions value.MapBuilder
	for _, status := range statuses() {
		minions.Set(keyOf(status), idList(ids[status]))
	}
	return minions.Map()
}

func tally(all []orchestrate.Answer) value.Map {
	ids := map[orchestrate.MinionStatus][]string{}
	for _, a := range all {
		ids[a.Status] = append(ids[a.Status], a.Minion)
	}
	return byStatus(ids)
}

// earlier returns the minions of an earlier attempt at the step, by whether they succeeded.
func earlier(call *orchestrate.Call) (ok, others []string) {
	if call.Prior == nil {
		return nil, nil
	}
	minions, _ := call.Prior.Extra.Get("minions").(value.Map)
	for status, list := range minions.All() {
		ids, _ := coerce.Strings(list) // they are as byStatus wrote them
		if fmt.Sprint(status) == keyOf(orchestrate.MinionOK) {
			ok = ids
		} else {
			others = append(others, ids...)
		}
	}
	return ok, others
}

// resolver returns the roster, or for a retry one to which every target means the
// minions that did not succeed.
func resolver(call *orchestrate.Call, roster fleet) fleet {
	if _, others := earlier(call); len(others) > 0 {
		roster.Roster = leftOver{roster.Roster, others}
	}
	return roster
}

type leftOver struct {
	roster Roster
	ids    []string
}

func (l leftOver) Resolve(ctx context.Context, _ value.Value, _, delimiter string) (ids, missing []string, err error) {
	return l.roster.Resolve(ctx, value.Strings(l.ids...), "list", delimiter)
}

// await waits for a job. The missing minions are kept for when it wakes.
func await(job *orchestrate.Job) orchestrate.Result {
	return orchestrate.Result{Await: &orchestrate.Await{Job: job, Memo: value.Strings(job.Missing...)}}
}

// answers returns those of a job, one for each of its missing minions, and one for
// each that succeeded in an earlier attempt, with its entry in returns.
func answers(call *orchestrate.Call, returns func(*orchestrate.Result) value.Value) []orchestrate.Answer {
	all := slices.Clone(call.Wake.Answers)
	for _, id := range call.Wake.Memo.(value.List).All() {
		all = append(all, Missing(fmt.Sprint(id)))
	}
	if ok, others := earlier(call); len(others) > 0 {
		before, _ := returns(call.Prior).(value.Map)
		for _, id := range ok {
			all = append(all, orchestrate.Answer{Minion: id, Status: orchestrate.MinionOK, Return: before.Get(id)})
		}
		slices.SortFunc(all, func(a, b orchestrate.Answer) int { return strings.Compare(a.Minion, b.Minion) })
	}
	return all
}

func inChanges(r *orchestrate.Result) value.Value { return r.Changes.Get("ret") }

// Missing is the answer for a minion that a list names and the master does not know.
func Missing(id string) orchestrate.Answer {
	return orchestrate.Answer{Minion: id, Status: orchestrate.MinionNotAttempted, Reason: "the master has accepted no key with this id"}
}

// matchesNobody is false for a retry whose minions have all gone: its result must
// still say which succeeded before, or a further retry would run on those again.
func matchesNobody(call *orchestrate.Call, job *orchestrate.Job) bool {
	_, others := earlier(call)
	return len(job.Minions) == 0 && len(others) == 0
}

func noMatch(job *orchestrate.Job) orchestrate.Result {
	return orchestrate.Failf("No minions matched the %s target %s", job.TargetType, value.JSON(job.Target))
}
