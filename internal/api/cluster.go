package api

import (
	"net/http"
	"time"

	"github.com/natron/natron/internal/sites"
)

// Cluster is how the masters stand, as the one that was asked sees them. A lone master is a cluster of one.
type Cluster struct {
	Masters    []ClusterMaster `json:"masters"`
	Partitions []Partition     `json:"partitions"`
	// Copies are the servers that keep the log. A lone master has none to show.
	Copies []Copy         `json:"copies"`
	Sites  []sites.Status `json:"sites"`
	// Differences are the files and settings that are not the same on all masters.
	Differences []Difference `json:"differences"`
	// Problems say in words all that is amiss.
	Problems []string `json:"problems"`
}

// ClusterMaster is one master. One that did not answer has only its id and its partitions.
type ClusterMaster struct {
	ID         string `json:"id"`
	Self       bool   `json:"self"`
	Up         bool   `json:"up"`
	Version    string `json:"version"`
	Partitions []int  `json:"partitions"`
	// Minions counts those that are up, and whose calls it answers.
	Minions int `json:"minions"`
}

// Partition is one part of the work. Its Master is empty while it moves.
type Partition struct {
	Number   int    `json:"number"`
	Master   string `json:"master"`
	OpenRuns int    `json:"open_runs"`
	// Lag is the events that it has yet to match, the oldest of them from LagSince.
	Lag      int       `json:"lag"`
	LagSince time.Time `json:"lag_since,omitzero"`
}

// Copy is one NATS server's copy of the log. Lag is the writes that it lacks.
type Copy struct {
	Server  string `json:"server"`
	Leader  bool   `json:"leader"`
	Current bool   `json:"current"`
	Lag     uint64 `json:"lag"`
}

// Difference names something, and the groups of masters that agree on it.
type Difference struct {
	What   string     `json:"what"`
	Groups [][]string `json:"groups"`
}

func (s *server) cluster(w http.ResponseWriter, r *http.Request) error {
	return reply(w, s.Cluster(r.Context()))
}

// needsQuorum reports whether a route is refused while the master is cut off. The others tell of just that.
func needsQuorum(pattern string) bool {
	return pattern != "GET /healthz" && pattern != "GET /metrics" && pattern != "GET /api/v1/cluster"
}
