package roster

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/target"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/value"
)

const (
	// maxEntries bounds one minion's entries.
	maxEntries = 1000
	// maxNames bounds the entries that one query asks of each minion.
	maxNames = 100
)

var errTooManyEntries = fmt.Errorf("a minion may have %d entries in the mine", maxEntries)

// mine is one minion's part of the mine.
type mine struct {
	Entries value.Map `pack:"entries"`
	// Allow limits who may read an entry: name -> {tgt, tgt_type}.
	Allow value.Map `pack:"allow"`
}

func (m mine) same(other mine) bool {
	return value.Identical(m.Entries, other.Entries) && value.Identical(m.Allow, other.Allow)
}

func (m mine) shared(p *pool) mine { return mine{p.share(m.Entries), p.share(m.Allow)} }

// changed returns the mine after a change. An entry that is set again keeps its
// place, and has only the limit that comes with it.
func (m mine) changed(change wire.MineChange) mine {
	if change.Clear {
		m = mine{}
	}
	entries := m.Entries.Without(change.Delete...).Builder()
	for name, entry := range change.Set.All() {
		entries.Put(name, entry)
	}
	next := mine{Entries: entries.Map()}
	var allow value.MapBuilder
	for name := range next.Entries.All() {
		limits := m.Allow
		if _, set := change.Set.Lookup(name); set {
			limits = change.Allow
		}
		if limit, _ := limits.Lookup(name); limit != nil {
			allow.Put(name, limit)
		}
	}
	next.Allow = allow.Map()
	return next
}

func (r *Roster) putMine(ctx context.Context, id string, change wire.MineChange) (wire.Nothing, error) {
	if max(change.Set.Len(), change.Allow.Len(), len(change.Delete)) > maxEntries {
		return wire.Nothing{}, errTooManyEntries
	}
	if err := r.checkSize("mine", &change, maxMine); err != nil {
		return wire.Nothing{}, err
	}
	for name, limit := range change.Allow.All() {
		if _, err := r.parseLimit(limit); limit != nil && err != nil {
			return wire.Nothing{}, fmt.Errorf("allow_tgt of %v: %w", name, err)
		}
	}
	change.Set = foreign(change.Set)
	err := r.mines.update(ctx, id, func(m mine) (mine, error) {
		if m = m.changed(change); m.Entries.Len() > maxEntries {
			return m, errTooManyEntries
		}
		return m, r.checkSize("mine", &m, maxMine)
	})
	return wire.Nothing{}, err
}

func (r *Roster) getMine(ctx context.Context, id string, query wire.MineQuery) (wire.MineData, error) {
	if err := checkMineTarget(query.Target, query.TargetType); err != nil {
		return wire.MineData{}, err
	}
	data, err := r.readMine(ctx, query, func(t *target.Target) bool {
		matched, _ := r.match(ctx, t, id) // what cannot be checked is not allowed
		return matched
	})
	return wire.MineData{Data: data}, err
}

// readMine maps each name to a map from minion to entry. isReader reports whether
// an entry's allow_tgt means the one who asks.
func (r *Roster) readMine(ctx context.Context, query wire.MineQuery, isReader func(*target.Target) bool) (value.Map, error) {
	if len(query.Names) > maxNames {
		return value.Map{}, fmt.Errorf("the mine is asked for %d names, and the limit is %d", len(query.Names), maxNames)
	}
	ids, _, err := r.Resolve(ctx, query.Target, query.TargetType, "")
	if err != nil {
		return value.Map{}, err
	}
	others, err := r.askOthers(ctx, "mine.get", query.Target, query.TargetType, value.F("fun", value.Strings(query.Names...)))
	if err != nil {
		return value.Map{}, err
	}
	// Minions tend to set the same limits, so each is judged once.
	judged := map[string]bool{}
	allowed := func(limit value.Value) bool {
		key := string(r.codec.Marshal(&limit))
		if _, ok := judged[key]; !ok {
			t, err := r.parseLimit(limit) // fails if its nodegroup has gone
			judged[key] = err == nil && isReader(t)
		}
		return judged[key]
	}
	var data value.MapBuilder
	for _, name := range query.Names {
		var entries value.MapBuilder
		for _, id := range ids {
			m, _ := r.mines.get(id)
			if limit := m.Allow.Get(name); m.Entries.Has(name) && (limit == nil || allowed(limit)) {
				entries.Put(outside(id), m.Entries.Get(name))
			}
		}
		theirs, _ := others.Get(name).(value.Map)
		data.Put(outside(name), joined(entries.Map(), theirs))
	}
	return data.Map(), ctx.Err()
}

// parseLimit compiles an entry's allow_tgt.
func (r *Roster) parseLimit(v value.Value) (*target.Target, error) {
	limit, err := coerce.As[value.Map](v)
	if err != nil {
		return nil, err
	}
	var kind value.String
	if given := limit.Get("tgt_type"); given != nil {
		if kind, err = coerce.Text(given); err != nil {
			return nil, fmt.Errorf("tgt_type: %w", err)
		}
	}
	if err := checkMineTarget(limit.Get("tgt"), kind.Text()); err != nil {
		return nil, err
	}
	return target.Parse(limit.Get("tgt"), kind.Text(), r.options.Nodegroups)
}

var (
	word = lazy.Regexp(`\S+`)
	// pillarPattern matches a word of a compound target that is a pillar regex or glob.
	pillarPattern = regexp.MustCompile(`(?s)^(J.?@|I.?@.*[` + regexp.QuoteMeta(glob.Meta) + `])`)
)

// checkMineTarget refuses a minion's target that matches pillar against a pattern,
// with which it could spell out another's secrets a letter at a time.
func checkMineTarget(tgt value.Value, kind string) error {
	texts, _ := coerce.Strings(tgt) // what is not text fails when it is parsed
	refused := kind == "pillar_pcre"
	switch _, isList := tgt.(value.List); {
	case kind == "pillar":
		refused = slices.ContainsFunc(texts, glob.HasMeta)
	case kind == "compound" && isList:
		refused = slices.ContainsFunc(texts, pillarPattern.MatchString)
	case kind == "compound" && len(texts) == 1:
		refused = slices.ContainsFunc(word().FindAllString(texts[0], -1), pillarPattern.MatchString)
	}
	if refused {
		return errors.New("in the mine, a minion may match pillar only by exact values, and not by a glob or a regular expression")
	}
	return nil
}
