package api

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/fleet"
	"github.com/natron/natron/internal/fleet/keys"
	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/history"
	"github.com/natron/natron/value"
)

// Fleet is where the handlers learn about minions.
type Fleet struct {
	Keys     *keys.Store
	Roster   *roster.Roster
	Presence *fleet.Fleet
}

// Headcount counts the accepted minions, and the keys that wait.
type Headcount struct {
	Up      int `json:"up"`
	Down    int `json:"down"`
	Pending int `json:"pending"`
}

// Minions is a page of minions, with those that are down first.
type Minions struct {
	Headcount Headcount `json:"headcount"`
	// Matching counts the minions on all pages.
	Matching int      `json:"matching"`
	Minions  []Minion `json:"minions"`
	// Keys has the first 100 of those that wait, and whose id matches.
	Keys []PendingKey `json:"keys"`
}

// Minion is an accepted minion.
type Minion struct {
	ID string `json:"id"`
	Up bool   `json:"up"`
	// Heard is absent if it has been silent since the master started.
	Heard   time.Time `json:"heard,omitzero"`
	Version string    `json:"version,omitempty"`
	// Grains are all there only when one minion is asked for.
	Grains value.Map `json:"grains"`
	// Jobs are the ids of those that it has not answered.
	Jobs []string `json:"jobs,omitempty"`
}

// MinionDetail is a minion with the jobs that it is at, and the last ten that it answered.
type MinionDetail struct {
	Minion
	Working  []OpenJob     `json:"working"`
	Answered []AnsweredJob `json:"answered"`
}

// AnsweredJob is a job without its return, which is in the Event.
type AnsweredJob struct {
	Event string `json:"event"`
	Run   string `json:"run,omitempty"`
	Fun   string `json:"fun"`
	// Args is the start of its arguments.
	Args string    `json:"args,omitempty"`
	OK   bool      `json:"ok"`
	Time time.Time `json:"time"`
}

// OpenJob is a job that a minion has not answered.
type OpenJob struct {
	JID     string    `json:"jid"`
	Fun     string    `json:"fun"`
	Run     string    `json:"run"`
	Started time.Time `json:"started"`
}

// PendingKey is a key that waits to be accepted.
type PendingKey struct {
	ID          string `json:"id"`
	Fingerprint string `json:"fingerprint"`
}

func (s *server) headcount() Headcount {
	up, down, pending := s.Fleet.Presence.Headcount()
	return Headcount{up, down, pending}
}

func (s *server) minionOf(id string, open []core.OpenJob) Minion {
	standing := s.Fleet.Presence.Standing(id)
	said, _ := s.Fleet.Roster.Get(id) // one that has never started has said nothing
	m := Minion{id, standing.Up, standing.Heard, said.Version, said.Grains, nil}
	for _, job := range open {
		if slices.Contains(job.Minions, id) {
			m.Jobs = append(m.Jobs, job.JID)
		}
	}
	return m
}

func (s *server) listMinions(w http.ResponseWriter, r *http.Request) error {
	window, err := readWindow(r)
	if err != nil {
		return err
	}
	text, presence := r.URL.Query().Get("text"), r.URL.Query().Get("presence")
	byPresence := map[string][]string{}
	for _, id := range s.Fleet.Keys.Accepted() {
		switch {
		case !strings.Contains(id, text):
		case s.Fleet.Presence.Standing(id).Up:
			byPresence["up"] = append(byPresence["up"], id)
		default:
			byPresence["down"] = append(byPresence["down"], id)
		}
	}
	ids := slices.Concat(byPresence["down"], byPresence["up"])
	if presence == "up" || presence == "down" {
		ids = byPresence[presence]
	} else if presence != "" {
		return statusf(http.StatusBadRequest, "presence is %q, and must be up or down", presence)
	}
	open, err := s.Driver.OpenJobs(r.Context())
	if err != nil {
		return err
	}
	out := Minions{Headcount: s.headcount(), Matching: len(ids), Minions: []Minion{}, Keys: []PendingKey{}}
	for _, id := range within(ids, window) {
		m := s.minionOf(id, open)
		m.Grains = chief(m.Grains)
		out.Minions = append(out.Minions, m)
	}
	for _, offer := range s.Fleet.Keys.Pending() {
		if strings.Contains(offer.ID, text) && len(out.Keys) < defaultPageSize {
			out.Keys = append(out.Keys, PendingKey(offer))
		}
	}
	return reply(w, out)
}

// chief returns the grains that a list shows.
func chief(grains value.Map) (few value.Map) {
	for _, name := range []string{"os", "osrelease"} {
		if grain := grains.Get(name); grain != nil {
			few = few.With(name, grain)
		}
	}
	return few
}

func (s *server) showMinion(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	if !s.Fleet.Keys.IsAccepted(id) {
		return statusf(http.StatusNotFound, "no minion called %q has an accepted key", id)
	}
	open, err := s.Driver.OpenJobs(r.Context())
	if err != nil {
		return err
	}
	out := MinionDetail{s.minionOf(id, open), []OpenJob{}, []AnsweredJob{}}
	for _, jid := range within(out.Jobs, window{limit: defaultPageSize}) {
		job, err := s.Driver.History().Job(r.Context(), jid)
		if err != nil {
			return err
		}
		out.Working = append(out.Working, OpenJob{jid, job.Fun, job.Run, job.Start})
	}
	literal := strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]").Replace(id)
	returns, err := s.Driver.History().Events(r.Context(), history.EventFilter{Tag: "salt/job/*/ret/" + literal, Limit: 10})
	if err != nil {
		return err
	}
	for _, e := range returns {
		args, _ := e.Data.Get("fun_args").(value.List)
		ok, _ := e.Data.Get("success").(value.Bool)
		out.Answered = append(out.Answered, AnsweredJob{e.ID, e.Cause.Run, plain(e.Data.Get("fun"), 80), words(args), bool(ok), e.Time})
	}
	return reply(w, out)
}
