package check

import (
	"context"
	"maps"
	"slices"
)

// Limits on the renders of one file: to reach its branches, and to test what they found.
const (
	maxDrafts = 32
	maxTrials = 256
)

// choices says which way the unknown conditions of a template fall.
type choices struct {
	set       map[string]bool
	otherwise bool
}

func (c choices) of(condition string) bool {
	if way, ok := c.set[condition]; ok {
		return way
	}
	return c.otherwise
}

func (c choices) flipped(condition string) choices {
	set := map[string]bool{}
	maps.Copy(set, c.set)
	set[condition] = !c.of(condition)
	return choices{set, c.otherwise}
}

// explore returns the findings that hold whichever way the data falls.
func (f *file) explore(ctx context.Context) (found []Finding) {
	drafts := f.cover(ctx)
	judged, trials := map[Finding]bool{}, maxTrials
	for _, d := range drafts {
		for _, finding := range d.findings {
			if judged[finding] {
				continue
			}
			judged[finding] = true
			cleared := slices.ContainsFunc(drafts, func(other *draft) bool { return other.clears(finding, d) })
			if finding.Kind == Missing || finding.Kind == Bridged || !cleared && f.confirm(ctx, d, finding, &trials) {
				found = append(found, finding)
			}
		}
	}
	return found
}

// cover renders the file until each condition has fallen both ways.
func (f *file) cover(ctx context.Context) []*draft {
	type branch struct {
		condition string
		way       bool
	}
	var drafts []*draft
	taken := map[branch]bool{}
	try := func(c choices) {
		d := f.draft(ctx, c)
		drafts = append(drafts, d)
		for _, condition := range d.asked {
			taken[branch{condition, c.of(condition)}] = true
		}
	}
	if try(choices{otherwise: true}); len(drafts[0].asked) > 0 {
		try(choices{})
	}
	for i := 0; i < len(drafts); i++ { //nolint:intrange // the loop adds drafts
		d := drafts[i]
		for _, condition := range d.asked {
			if !taken[branch{condition, !d.of(condition)}] && len(drafts) < maxDrafts {
				try(d.flipped(condition))
			}
		}
	}
	return drafts
}

// confirm turns a draft's conditions round one by one, and keeps each turn that still
// leads to the finding. The finding stands unless its line turns up without it. A
// finding that there are no trials left for is dropped.
func (f *file) confirm(ctx context.Context, d *draft, finding Finding, trials *int) bool {
	if finding.Kind != Syntax { // the branches that cover took are test enough
		return true
	}
	current := d
	for _, condition := range d.asked {
		if *trials--; *trials < 0 {
			return false
		}
		other := f.draft(ctx, current.flipped(condition))
		if other.clears(finding, d) {
			return false
		}
		if slices.Contains(other.findings, finding) {
			current = other
		}
	}
	return true
}

// clears reports whether d got to the line of another draft's finding, and is free of it.
func (d *draft) clears(finding Finding, from *draft) bool {
	if !d.sketch.Reached[finding.place()] || slices.Contains(d.findings, finding) {
		return false
	}
	// A draft that is not data has nothing to say past the line where it broke.
	return d.doc != nil || from.doc == nil && d.broke > finding.Line
}
