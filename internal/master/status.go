package master

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/driver"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/version"
)

const (
	// A report may have to read every file.
	reportMethod, reportTime = "report", 5 * time.Second
	// A wait for events goes by the times that masters have given them.
	maxSkew = time.Second
	// A copy of the log keeps up if it lacks only writes that are under way, and answers the leader's heartbeats.
	maxCopyLag, maxCopySilence = 100, 3 * time.Second
)

// report is what a master says of itself.
type report struct {
	Version string `json:"version"`
	Minions int    `json:"minions"`
	// Asked is its clock as the question came.
	Asked time.Time `json:"asked"`
	// Sums has a digest of each thing that must be the same on all masters, by its name.
	Sums map[string]string `json:"sums"`
}

// report takes the age that the sums may have.
func (m *Master) report(ctx context.Context, request []byte) ([]byte, error) {
	r := report{Version: version.String(), Asked: time.Now(), Minions: m.fleet.Kept()}
	age, err := time.ParseDuration(string(request))
	if err == nil {
		r.Sums, err = m.sums(ctx, age)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(r)
}

// gatherReports returns those of the masters that answer, by their boots.
func (m *Master) gatherReports(ctx context.Context, age time.Duration) map[string]report {
	ctx, cancel := context.WithTimeout(ctx, reportTime)
	defer cancel()
	answers, _ := m.member.Gather(ctx, reportMethod, []byte(age.String())) // then none has answered
	reports := map[string]report{}
	for boot, answer := range answers {
		var r report
		if json.Unmarshal(answer, &r) == nil {
			reports[boot] = r
		}
	}
	return reports
}

// standing collects how the cluster stands, and what is amiss.
type standing struct{ api.Cluster }

func (s *standing) problem(format string, args ...any) {
	s.Problems = append(s.Problems, fmt.Sprintf(format, args...))
}

func (m *Master) status(ctx context.Context) api.Cluster {
	s := standing{api.Cluster{Copies: []api.Copy{}, Sites: m.sites.List(), Differences: []api.Difference{}, Problems: []string{}}}
	if err := m.driver.Accepting(); err != nil {
		s.problem("%s takes no events: %v", m.settings.ID, err)
	}
	if m.member == nil {
		self := api.ClusterMaster{ID: m.settings.ID, Self: true, Up: true, Version: version.String(), Minions: m.fleet.Kept()}
		for p := range m.driver.Layout().Count() {
			self.Partitions = append(self.Partitions, p)
		}
		s.Masters = append(s.Masters, self)
	} else {
		m.addMasters(ctx, &s)
		m.addCopies(ctx, &s)
	}
	m.addPartitions(ctx, &s)
	for _, site := range s.Sites {
		for _, relay := range site.Relays {
			if !relay.Up {
				s.problem("the relay %s of the site %s is down", cmp.Or(relay.ID, relay.Fingerprint), site.Name)
			}
		}
	}
	return s.Cluster
}

func (m *Master) addMasters(ctx context.Context, s *standing) {
	asked := time.Now()
	reports, seats := m.gatherReports(ctx, 0), m.member.Seats()
	for _, seat := range seats {
		r, up := reports[seat.Boot]
		s.Masters = append(s.Masters, api.ClusterMaster{
			ID: seat.Name, Self: seat.Boot == m.member.Boot(), Up: up, Version: r.Version, Partitions: append([]int{}, seat.Partitions...), Minions: r.Minions,
		})
		if skew := max(asked.Sub(r.Asked), -time.Since(r.Asked)); !up {
			s.problem("%s does not answer", seat.Name)
		} else if skew > maxSkew {
			s.problem("the clock of %s is %s apart from that of %s", seat.Name, skew.Round(time.Second), m.settings.ID)
		}
	}
	if want := len(m.settings.Cluster.Masters); len(seats) < want {
		s.problem("%d of the %d masters are at work", len(seats), want)
	} else if want > 0 && len(seats) > want {
		s.problem("%d masters are at work, and cluster.masters lists %d", len(seats), want)
	}
	if s.Differences = differences(seats, reports); len(s.Differences) > 0 {
		s.problem("the masters differ in %s", spell(s.Differences))
	}
}

func (m *Master) addCopies(ctx context.Context, s *standing) {
	ctx, cancel := context.WithTimeout(ctx, 2*store.Try)
	defer cancel()
	copies, err := m.driver.Copies(ctx)
	if err != nil {
		s.problem("the log has no leader: %v", err)
		return
	}
	if copies == nil { // as on a NATS server that is no cluster
		return
	}
	s.Copies = append(s.Copies, api.Copy{Server: copies.Leader, Leader: true, Current: true})
	for _, peer := range copies.Replicas {
		s.Copies = append(s.Copies, api.Copy{Server: peer.Name, Current: keepsUp(peer), Lag: peer.Lag})
		if !keepsUp(peer) {
			s.problem("the copy of the log on %s is not current", peer.Name)
		}
	}
	slices.SortFunc(s.Copies, func(a, b api.Copy) int { return cmp.Compare(a.Server, b.Server) })
}

// keepsUp is more lenient than NATS, for which the copy that is not needed for a quorum is mostly not current.
func keepsUp(peer *jetstream.PeerInfo) bool {
	// One that is not current and has no lag is silent, or has yet to join.
	trails := peer.Lag > 0 && peer.Lag <= maxCopyLag && peer.Active <= maxCopySilence
	return !peer.Offline && (peer.Current || trails)
}

func (m *Master) addPartitions(ctx context.Context, s *standing) {
	held := m.driver.Holdings(ctx)
	for number := range m.driver.Layout().Count() {
		backlog := m.driver.BacklogOf(number)
		p := api.Partition{Number: number, Lag: backlog.Events, LagSince: backlog.Oldest}
		at := slices.IndexFunc(held, func(h driver.Held) bool { return h.Partition == number })
		holder := slices.IndexFunc(s.Masters, func(m api.ClusterMaster) bool { return slices.Contains(m.Partitions, number) })
		if at >= 0 && holder >= 0 {
			p.Master, p.OpenRuns = s.Masters[holder].ID, held[at].Load.Runs
		} else {
			s.problem("no master works on partition %d", number)
		}
		s.Partitions = append(s.Partitions, p)
	}
}
