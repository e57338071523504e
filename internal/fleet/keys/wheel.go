package keys

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Scripts look for the master's own key under Salt's names for it.
const localList, masterKey = "local", "master.pub"

// Functions returns the wheel functions key.*. masterFinger is what minions set as master_finger.
func Functions(s *Store, masterFinger string) []orchestrate.Function {
	w := wheel{s, masterFinger}
	reads := func(name, help string, aliases ...string) orchestrate.About {
		return orchestrate.About{Kind: orchestrate.Wheel, Name: name, Aliases: aliases, Help: help, ReadOnly: true, Idempotent: true}
	}
	return slices.Concat([]orchestrate.Function{
		orchestrate.Define(reads("key.list", "List the keys in one state.", "key.list_"), w.list),
		orchestrate.Define(reads("key.list_all", "List all keys by their state."), w.listAll),
		orchestrate.Define(reads("key.name_match", "List the keys whose ids match."), w.nameMatch),
		orchestrate.Define(reads("key.print", "Return the public keys whose ids match.", "key.key_str"), w.print),
		orchestrate.Define(reads("key.finger", "Return the fingerprints of the keys whose ids match."), w.finger),
		orchestrate.Define(reads("key.finger_master", "Return the master's fingerprint, as master_finger takes it."), w.fingerMaster),
	},
		changes(s, "", "whose ids match", s.byGlobs),
		changes(s, "_dict", "listed in the shape that key.name_match returns", byLists),
	)
}

type wheel struct {
	store        *Store
	masterFinger string
}

type listArgs struct {
	Match string `arg:"match,required" help:"accepted, unaccepted, rejected, denied or all"`
}

func (w wheel) list(ctx context.Context, call *orchestrate.Call, args listArgs) (orchestrate.Result, error) {
	var st state
	switch starts := func(prefix string) bool { return strings.HasPrefix(args.Match, prefix) }; {
	case starts("all"):
		return w.listAll(ctx, call, struct{}{})
	case starts("acc"):
		st = accepted
	case starts("pre"), starts("un"), starts("pend"):
		st = pending
	case starts("rej"):
		st = rejected
	case starts("den"):
		st = denied
	default:
		return orchestrate.Result{}, fmt.Errorf("match: got %q, want accepted, unaccepted, rejected, denied or all", args.Match)
	}
	return orchestrate.Return(value.NewMap(value.F(st.String(), w.all().Get(st.String())))), nil
}

func (w wheel) listAll(context.Context, *orchestrate.Call, struct{}) (orchestrate.Result, error) {
	return orchestrate.Return(w.all().With(localList, value.Strings(masterKey))), nil
}

func (w wheel) all() value.Map { return w.store.list(sorted(w.store.ids())).names(allStates()...) }

type matchArgs struct {
	Match value.Value `arg:"match,required" help:"globs of ids, in a list or with commas; for a _dict function, lists of ids by state"`
}

func (w wheel) matching(args matchArgs) (*listing, error) {
	sel, err := w.store.byGlobs(args.Match)
	return w.store.list(sel.ids()), err
}

func (w wheel) nameMatch(_ context.Context, _ *orchestrate.Call, args matchArgs) (orchestrate.Result, error) {
	found, err := w.matching(args)
	return orchestrate.Return(found.names()), err
}

func (w wheel) print(_ context.Context, _ *orchestrate.Call, args matchArgs) (orchestrate.Result, error) {
	found, err := w.matching(args)
	return orchestrate.Return(found.spelt(func(key string) string { return key })), err
}

type hashArgs struct {
	HashType string `arg:"hash_type" help:"only sha256"`
}

func (a hashArgs) check() error {
	if a.HashType != "" && a.HashType != "sha256" {
		return fmt.Errorf("hash_type: got %q, but fingerprints are always sha256", a.HashType)
	}
	return nil
}

type fingerArgs struct {
	matchArgs
	hashArgs
}

func (w wheel) finger(_ context.Context, _ *orchestrate.Call, args fingerArgs) (orchestrate.Result, error) {
	found, err := w.matching(args.matchArgs)
	if err != nil {
		return orchestrate.Result{}, err
	}
	fingers := found.spelt(fingerprint)
	if parsed, _ := parseGlobs(args.Match); parsed.match(masterKey) {
		fingers = fingers.Merge(w.localFinger())
	}
	return orchestrate.Return(fingers), args.check()
}

func (w wheel) fingerMaster(_ context.Context, _ *orchestrate.Call, args hashArgs) (orchestrate.Result, error) {
	return orchestrate.Return(w.localFinger()), args.check()
}

func (w wheel) localFinger() value.Map {
	return value.NewMap(value.F(localList, value.NewMap(value.F(masterKey, value.Str(w.masterFinger)))))
}
