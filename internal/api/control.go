package api

import (
	"fmt"
	"net/http"
	"os/user"
	"slices"
	"strings"

	"github.com/natron/natron/internal/access"
	"github.com/natron/natron/internal/access/policy"
	"github.com/natron/natron/internal/driver"
	"github.com/natron/natron/internal/history"
	"github.com/natron/natron/orchestrate"
)

func (s *server) cancel(w http.ResponseWriter, r *http.Request) error {
	if _, err := s.runFor(r, policy.Cancel); err != nil {
		return err
	}
	if err := s.Driver.Cancel(r.Context(), r.PathValue("id"), "cancelled by "+caller(r).User); err != nil {
		return err
	}
	return s.showRun(w, r)
}

func (s *server) retry(w http.ResponseWriter, r *http.Request) error {
	if _, err := s.runFor(r, policy.Retry); err != nil {
		return err
	}
	if err := s.Driver.Retry(r.Context(), r.PathValue("id"), caller(r).User); err != nil {
		return err
	}
	return s.showRun(w, r)
}

// decide returns the handler that approves or rejects.
func (s *server) decide(approved bool) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		var in Verdict
		if r.ContentLength != 0 {
			if err := readJSON(w, r, &in); err != nil {
				return err
			}
		}
		run, err := s.runFor(r, policy.Approve)
		if err != nil {
			return err
		}
		step, err := openQuestion(run, in.Step)
		if err != nil {
			return err
		}
		decision := orchestrate.Decision{Approved: approved, By: caller(r).User, Reason: in.Reason}
		if err := s.mayDecide(caller(r), approved, run, run.Machine.Step(step).Await.Approval); err != nil {
			return err
		}
		if err := s.Driver.Decide(r.Context(), run.ID, step, decision); err != nil {
			return err
		}
		return s.showRun(w, r)
	}
}

// openQuestion returns the step that waits for approval: the one with this id, or the only one.
func openQuestion(run *history.Run, id string) (int, error) {
	var steps []int
	var ids []string
	if run.Machine != nil {
		for i, state := range run.Machine.Steps() {
			if state.Await != nil && state.Await.Approval != nil {
				steps, ids = append(steps, i), append(ids, run.Machine.Plan().Steps[i].ID)
			}
		}
	}
	switch i := slices.Index(ids, id); {
	case len(steps) == 0:
		return 0, driver.Conflict(fmt.Sprintf("run %s has the status %s, and waits for no approval%s", run.ID, run.Status, nestedHint(run)))
	case i >= 0:
		return steps[i], nil
	case id != "":
		return 0, driver.Conflict(fmt.Sprintf("no step %q waits for approval; those that do: %s", id, strings.Join(ids, ", ")))
	case len(steps) > 1:
		return 0, driver.Conflict("several steps wait for approval; name one of " + strings.Join(ids, ", "))
	}
	return steps[0], nil
}

func nestedHint(run *history.Run) string {
	if run.Machine != nil && slices.ContainsFunc(run.Machine.Steps(), func(s orchestrate.StepState) bool { return s.Await != nil && len(s.Await.Runs) > 0 }) {
		return " itself; a run that it started may"
	}
	return ""
}

// mayDecide applies a step's approvers. The master's own user counts among any, as
// it could rewrite the runbook. Whoever started the run may still reject it.
func (s *server) mayDecide(id access.Identity, approved bool, run *history.Run, asked *orchestrate.Approval) error {
	names := append([]string{id.User}, id.Groups...)
	if s.local {
		names = append(names, systemGroups(id.User)...)
	}
	switch started := id.User == run.User || id.User == run.Opened.User; {
	case len(asked.Approvers) == 0, started && !approved:
		return nil
	case started:
		return statusf(http.StatusForbidden, "%s started this run, so someone else must approve it", id.User)
	case s.local && id.User == s.Owner, slices.ContainsFunc(names, func(name string) bool { return slices.Contains(asked.Approvers, name) }):
		return nil
	}
	return statusf(http.StatusForbidden, "%s is not among the approvers: %s", id.User, strings.Join(asked.Approvers, ", "))
}

// systemGroups returns the names of a user's groups on this machine.
func systemGroups(name string) (names []string) {
	account, err := user.Lookup(name)
	if err != nil {
		return nil
	}
	ids, _ := account.GroupIds() // without them the name alone counts
	for _, id := range ids {
		if group, err := user.LookupGroupId(id); err == nil {
			names = append(names, group.Name)
		}
	}
	return names
}
