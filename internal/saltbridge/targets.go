package saltbridge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/saltbridge/netapi"
	"github.com/natron/natron/internal/target"
	"github.com/natron/natron/value"
)

// keysLife bounds how long a change to Salt's keys that sent no event goes unseen.
const keysLife = time.Minute

// keys is a copy of the ids that Salt has accepted.
type keys struct {
	turn    chan struct{} // held while it is read from Salt
	changes atomic.Uint64
	copy    atomic.Pointer[keyList]
}

type keyList struct {
	ids     []string
	at      time.Time
	changes uint64
}

// notice takes in an event that may tell of a change.
func (k *keys) notice(tag, id string) {
	if known := k.copy.Load(); tag == "salt/key" || known == nil || !holds(known.ids, id) {
		k.changes.Add(1)
	}
}

func (b *Bridge) accepted(ctx context.Context) ([]string, error) {
	asked := time.Now()
	select {
	case b.keys.turn <- struct{}{}:
		defer func() { <-b.keys.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	fresh := &keyList{at: time.Now(), changes: b.keys.changes.Load()}
	if known := b.keys.copy.Load(); known != nil {
		since, fault := b.feed.Unbroken()
		if known.at.After(asked) || fault == nil && since.Before(known.at) && known.changes == fresh.changes && time.Since(known.at) < keysLife {
			return known.ids, nil
		}
	}
	low := netapi.Lowstate("wheel", "key.list", value.List{}, value.NewMap(value.F("match", value.Str("accepted"))))
	answer, err := b.config.Client.Ask(ctx, low, b.settings.OutageTimeout-time.Since(asked))
	if err != nil {
		return nil, fmt.Errorf("wheel key.list: %w", err)
	}
	listed, isList := netapi.Within(answer, "data", "return").Get("minions").(value.List)
	ids, err := coerce.Strings(listed)
	if err != nil || !isList {
		return nil, errors.New("wheel key.list: Salt's answer lists no minions")
	}
	fresh.ids = sorted(ids)
	b.keys.copy.Store(fresh)
	return fresh.ids, nil
}

// Resolve returns the minions of both kinds that a target means, sorted, and the ids that
// a list names in vain. If Salt has to be asked and cannot be, that is an error, never a shorter list.
func (b *Bridge) Resolve(ctx context.Context, tgt value.Value, tgtType, delimiter string) (ids, missing []string, err error) {
	// natron's own parser goes first, as it refuses operators and wildcards from outside text.
	t, err := target.ParseDelimited(tgt, tgtType, delimiter, b.config.Settings.Nodegroups)
	if err != nil {
		return nil, nil, err
	}
	own, missing, err := b.config.Roster.Resolve(ctx, tgt, tgtType, delimiter)
	named, literal := t.IDs()
	if err != nil || literal && len(own) == len(named) {
		return own, missing, err
	}
	var salts []string
	if literal || tgtType == "" || tgtType == "glob" || tgtType == "pcre" {
		salts, err = b.accepted(ctx)
		salts, _ = split(salts, func(id string) bool { return t.Match(target.Facts{ID: id}) })
	} else {
		salts, err = b.matchInSalt(ctx, tgt, tgtType, delimiter)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("ask Salt which minions the target means: %w", err)
	}
	salts = slices.DeleteFunc(salts, b.config.IsOwn)
	return sorted(own, salts), slices.DeleteFunc(missing, func(id string) bool { return holds(salts, id) }), nil
}

// matchInSalt has Salt's master match a target against its cache of grains and pillar, which starts no job.
func (b *Bridge) matchInSalt(ctx context.Context, tgt value.Value, tgtType, delimiter string) (ids []string, err error) {
	if delimiter != "" && delimiter != ":" {
		return nil, errors.New("its cache takes no delimiter but the colon")
	}
	if tgtType == "compound" {
		words, _ := coerce.Texts(tgt)
		for _, word := range words {
			if _, err := guard.Pattern(word, " \t\r\n\v\f()"); err != nil {
				return nil, err
			}
		}
	}
	low := netapi.Lowstate("runner", "cache.grains", value.List{}, value.NewMap(value.F("tgt", tgt), value.F("tgt_type", value.Str(tgtType))))
	answer, err := b.config.Client.Ask(ctx, low, b.settings.OutageTimeout)
	if err != nil {
		return nil, fmt.Errorf("runner cache.grains: %w", err)
	}
	matched, ok := answer.(value.Map)
	if !ok {
		return nil, fmt.Errorf("runner cache.grains: %.300s", value.JSON(answer))
	}
	for id, grains := range matched.All() {
		// Salt also lists each minion of which it knows nothing, and leaves the match to that.
		if value.Truth(grains) {
			ids = append(ids, fmt.Sprint(id))
		}
	}
	return sorted(ids), nil
}
