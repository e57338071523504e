package runners

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Roster says which minions a target means.
type Roster interface {
	// Resolve returns accepted minions, sorted, and the ids that a list names in vain.
	Resolve(ctx context.Context, tgt value.Value, tgtType, delimiter string) (ids, missing []string, err error)
}

type fleet struct {
	Roster
	Presence
	checkReturner func(name string) error
}

// pickPatience is how long a connected minion has to answer, to be preferred for a subset.
const pickPatience = 2 * time.Second

// pick returns n of the minions by chance, and absent ones only if too few are present.
func (f fleet) pick(ctx context.Context, minions []string, n int) ([]string, error) {
	present, err := f.Ping(ctx, minions, pickPatience)
	if err != nil {
		return nil, err
	}
	var first, last []string
	for _, i := range rand.Perm(len(minions)) {
		if _, ok := slices.BinarySearch(present, minions[i]); ok {
			first = append(first, minions[i])
		} else {
			last = append(last, minions[i])
		}
	}
	return slices.Sorted(slices.Values(slices.Concat(first, last)[:n])), nil
}

// Spread is the arguments that say how a job is spread over its target.
type Spread struct {
	Type      string        `arg:"tgt_type|expr_form" default:"glob" help:"glob, list, pcre, grain, grain_pcre, pillar, pillar_pcre, ipcidr, nodegroup or compound"`
	Delimiter string        `arg:"delimiter" default:":" help:"what separates the keys in a grain or pillar target"`
	Batch     string        `arg:"batch" help:"how many minions work at once: a number, or a share such as 25%"`
	BatchWait time.Duration `arg:"batch_wait" help:"the pause between one minion's answer and the next one's start"`
	Subset    int           `arg:"subset" help:"run on only this many of the minions, picked by chance"`
	Failhard  bool          `arg:"failhard" help:"in a batch, start no further minion after a failure"`
	Ret       []string      `arg:"ret" help:"the returners to forward each minion's return to"`
}

// job resolves a target.
func (s Spread) job(ctx context.Context, roster fleet, tgt value.Value, timeout time.Duration) (*orchestrate.Job, error) {
	if tgt == nil {
		return nil, errors.New("tgt is null, and must name minions")
	}
	returners, err := s.returners(roster)
	if err != nil {
		return nil, err
	}
	minions, missing, err := roster.Resolve(ctx, tgt, s.Type, s.Delimiter)
	if err != nil {
		return nil, err
	}
	if s.Subset < 0 {
		return nil, fmt.Errorf("subset is %d, and cannot be negative", s.Subset)
	}
	if s.Subset > 0 && s.Subset < len(minions) {
		if minions, err = roster.pick(ctx, minions, s.Subset); err != nil {
			return nil, err
		}
	}
	batch, err := batchSize(s.Batch, len(minions))
	return &orchestrate.Job{
		Minions: minions, Missing: missing, Target: tgt, TargetType: s.Type, Timeout: timeout,
		Batch: batch, BatchWait: s.BatchWait, Failhard: s.Failhard, Returners: returners,
	}, err
}

// returners reads ret, which Salt spells with commas, and as "" for none.
func (s Spread) returners(roster fleet) (names []string, err error) {
	for name := range strings.SplitSeq(strings.Join(s.Ret, ","), ",") {
		if name = strings.TrimSpace(name); name == "" {
			continue
		}
		if err := roster.checkReturner(name); err != nil {
			return nil, fmt.Errorf("ret: %w", err)
		}
		names = append(names, name)
	}
	return names, nil
}

// batchSize reads "3" or "25%" of so many minions. An empty batch gives 0, for all at once.
func batchSize(batch string, minions int) (int, error) {
	if batch == "" {
		return 0, nil
	}
	number, isShare := strings.CutSuffix(strings.TrimSpace(batch), "%")
	n, err := strconv.ParseFloat(number, 64)
	if err != nil || !(n > 0 && n <= math.MaxInt32) || !isShare && n != math.Trunc(n) {
		return 0, fmt.Errorf("batch is %q, and must be a number of minions, or a share such as 25%%", batch)
	}
	if isShare {
		n = n * float64(minions) / 100
	}
	return cmp.Or(int(n), 1), nil
}
