package saltfmt

import (
	"fmt"
	"strings"
	"time"

	"github.com/natron/natron/orchestrate"
)

// Awaits says in words what a waiting step waits for.
func Awaits(state orchestrate.StepState) string {
	a := state.Await
	var what []string
	for _, request := range a.Runs {
		what = append(what, "a run of "+Describe(request))
	}
	switch {
	case a.Job != nil:
		what = append(what, a.Job.Fun+" on "+someOf(a.Job.Minions))
	case a.Events != nil && len(a.Events.IDs) > 0:
		what = append(what, "the event "+a.Events.Tag+" from "+someOf(a.Events.IDs))
	case a.Events != nil:
		what = append(what, "the event "+a.Events.Tag)
	case a.Approval != nil && len(a.Approval.Approvers) > 0:
		what = append(what, fmt.Sprintf("approval by %s of %q", someOf(a.Approval.Approvers), a.Approval.Question))
	case a.Approval != nil:
		what = append(what, fmt.Sprintf("approval of %q", a.Approval.Question))
	}
	if a.For >= time.Millisecond { // a shorter one is over before anyone reads this
		what = append(what, "until "+state.Since.Add(a.For).Format(time.RFC3339))
	}
	return strings.Join(what, ", ")
}

func someOf(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
