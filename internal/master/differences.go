package master

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/cluster"
	"github.com/natron/natron/internal/sleep"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/value"
)

const (
	// Masters compare their files soon after a start, and from then on this often.
	firstComparison, compareEvery = 2 * time.Second, time.Minute
	// maxSpelt is how many differences a message names.
	maxSpelt = 5
)

// fileSums remembers the digests of the trees, as each master asks for them.
type fileSums struct {
	mu            sync.Mutex
	files, pillar *tree.Tree
	sums          map[string]string
	taken         time.Time
}

// sums returns a digest of each thing that must be the same on all masters. Those of files may be of some age.
func (m *Master) sums(ctx context.Context, age time.Duration) (map[string]string, error) {
	f := &m.fileSums
	f.mu.Lock()
	defer f.mu.Unlock()
	if began := time.Now(); began.Sub(f.taken) >= age {
		sums := map[string]string{}
		for prefix, t := range map[string]*tree.Tree{"salt://": f.files, "pillar ": f.pillar} { //nolint:gocritic // the space belongs to the prefix
			tops, err := t.Sums(ctx)
			if err != nil {
				return nil, err
			}
			for name, sum := range tops {
				sums[prefix+name] = sum
			}
		}
		f.sums, f.taken = sums, began
	}
	sums, s := maps.Clone(f.sums), m.loaded.Load()
	var rules []value.Value
	for _, rule := range s.Reactor {
		rules = append(rules, rule.Value)
	}
	for name, v := range map[string]value.Value{
		"reactor": value.NewList(rules...), "schedule": s.Schedule, "webhooks": s.Webhooks,
		"sites": m.settings.SiteSettings, "nodegroups": m.settings.Nodegroups, "external_auth": m.settings.ExternalAuth,
	} {
		sums["the setting "+name] = fmt.Sprintf("%.8x", sha256.Sum256(value.JSON(value.Unmarked(v, value.Secret))))
	}
	return sums, nil
}

// differences compares the masters that have reported.
func differences(seats []cluster.Seat, reports map[string]report) []api.Difference {
	names, found := map[string]string{}, []api.Difference{}
	for _, r := range reports {
		maps.Copy(names, r.Sums)
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		d, sums := api.Difference{What: name}, []string{}
		for _, seat := range seats {
			r, reported := reports[seat.Boot]
			if i := slices.Index(sums, r.Sums[name]); reported && i >= 0 {
				d.Groups[i] = append(d.Groups[i], seat.Name)
			} else if reported {
				sums, d.Groups = append(sums, r.Sums[name]), append(d.Groups, []string{seat.Name})
			}
		}
		if len(d.Groups) > 1 {
			found = append(found, d)
		}
	}
	return found
}

func spell(found []api.Difference) string {
	var parts []string
	for _, d := range found[:min(len(found), maxSpelt)] {
		var groups []string
		for _, group := range d.Groups {
			groups = append(groups, strings.Join(group, ", "))
		}
		parts = append(parts, fmt.Sprintf("%s (%s)", d.What, strings.Join(groups, " against ")))
	}
	if len(found) > maxSpelt {
		parts = append(parts, fmt.Sprintf("and %d more", len(found)-maxSpelt))
	}
	return strings.Join(parts, "; ")
}

// compareFiles says when the masters' files have come to differ, until ctx ends. What a run does would then depend on where it runs.
func (m *Master) compareFiles(ctx context.Context) {
	var said string
	for pause := firstComparison; ; pause = compareEvery {
		if !sleep.For(ctx, pause) {
			return
		}
		reports := m.gatherReports(ctx, pause/2)
		found := differences(m.member.Seats(), reports)
		if len(found) > 0 { // or perhaps only sums of different ages do
			found = differences(m.member.Seats(), m.gatherReports(ctx, 0))
		}
		m.differing.Store(int64(len(found)))
		if now := spell(found); now != said && now != "" && ctx.Err() == nil {
			m.logger.Warn("the masters' files differ, so what a run does depends on which of them runs it", "in", now)
		}
		said = spell(found)
	}
}
