package api

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/history"
	"github.com/natron/natron/internal/valuesize"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// returnRoom is how much of its minions' returns one page of a step holds.
const returnRoom = 1 << 20

// StepDetail is a step with its data, and a page of its minions and of its runs.
type StepDetail struct {
	StepOutline
	Name   value.String `json:"name"`
	SLS    string       `json:"sls,omitempty"`
	Args   value.List   `json:"args,omitzero"`
	Kwargs value.Map    `json:"kwargs,omitzero"`
	// Comment has only its first line if there are minions, as the rest lists them.
	Comment value.String `json:"comment"`
	// Changes and Return are left out where they would repeat the Answers or the Children.
	Changes value.Map `json:"changes,omitzero"`
	Return  Any       `json:"return,omitzero"`
	// Answers and Children have those that went wrong first. Matching counts the longer of them, on all pages.
	Answers  []PagedAnswer `json:"answers,omitempty"`
	Children []RunSummary  `json:"children,omitempty"`
	Matching int           `json:"matching"`
}

// PagedAnswer is an answer whose return may be Omitted, to keep its page small. The first of a page never is.
type PagedAnswer struct {
	Answer
	Omitted bool `json:"omitted,omitempty"`
}

func (s *server) showStep(w http.ResponseWriter, r *http.Request) error {
	window, err := readWindow(r)
	if err != nil {
		return err
	}
	run, err := s.visibleRun(r)
	if err != nil {
		return err
	}
	shown := shownSteps(run.Machine)
	place, err := strconv.Atoi(r.PathValue("index"))
	if err != nil || place < 0 || place >= len(shown) {
		return statusf(http.StatusNotFound, "run %s has %d steps, counted from 0, and none is %q", run.ID, len(shown), r.PathValue("index"))
	}
	i := shown[place]
	step, result := run.Machine.Plan().Steps[i], run.Machine.Step(i).Result
	answers, children := answersOf(run, i), s.childrenOf(run)[i]
	out := StepDetail{
		StepOutline: outlineOf(run, i, answers, children), Name: step.Name, SLS: step.SLS, Args: step.Args, Kwargs: step.Kwargs, Comment: result.Comment,
	}
	out.Requisites = requisitesOf(run.Machine, i, shown)
	if len(answers) == 0 && len(children) == 0 {
		out.Changes, out.Return = result.Changes, Any{result.Value}
	} else if len(answers) > 0 {
		out.Comment = value.Str(brief(result.Comment.String()))
	}
	answers = chooseAnswers(answers, r.URL.Query().Get("status"), r.URL.Query().Get("minion"))
	slices.SortStableFunc(children, func(a, b history.Summary) int { return cmp.Compare(runRank(a.Status), runRank(b.Status)) })
	out.Answers, out.Children = fitAnswers(within(answers, window)), summariesOf(within(children, window))
	out.Matching = max(len(answers), len(children))
	return reply(w, out)
}

// chooseAnswers keeps those with a status, and with a text in their minion's id.
func chooseAnswers(answers []Answer, status, text string) []Answer {
	answers = slices.DeleteFunc(answers, func(a Answer) bool {
		return status != "" && string(a.Status) != status || !strings.Contains(a.Minion, text)
	})
	order := []orchestrate.MinionStatus{
		orchestrate.MinionFailed, orchestrate.MinionLost, orchestrate.MinionUnknown, awaited, orchestrate.MinionNotAttempted, orchestrate.MinionOK,
	}
	rank := func(a Answer) int {
		if a.Minion == text {
			return -1 // so that any one return can be asked for
		}
		return slices.Index(order, a.Status)
	}
	slices.SortFunc(answers, func(a, b Answer) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Minion, b.Minion)) })
	return answers
}

func runRank(status orchestrate.Status) int {
	switch {
	case status == orchestrate.StatusSucceeded:
		return 2
	case status.Ended():
		return 0
	}
	return 1
}

func fitAnswers(answers []Answer) []PagedAnswer {
	page, room := make([]PagedAnswer, len(answers)), returnRoom
	for i, a := range answers {
		size := valuesize.Of(a.Return.Value)
		if page[i].Answer = a; i > 0 && size > max(room, 1<<10) {
			page[i].Return, page[i].Omitted = Any{}, true
		} else {
			room -= size
		}
	}
	return page
}
