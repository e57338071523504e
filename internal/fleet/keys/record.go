package keys

// state is where a key stands.
type state uint8

const (
	accepted state = iota
	pending
	rejected
	denied
	stateCount
)

func allStates() []state { return []state{accepted, pending, rejected, denied} }

// String returns Salt's name for the list of such keys.
func (st state) String() string {
	return [...]string{"minions", "minions_pre", "minions_rejected", "minions_denied"}[st]
}

// act is what an event calls a connection with such a key.
func (st state) act() string { return [...]string{"accept", "pend", "reject", "denied"}[st] }

// record holds an id's public keys: at most one in each state, and never both an
// accepted and a pending one.
type record struct {
	Accepted string `pack:"accepted"`
	Pending  string `pack:"pending"`
	Rejected string `pack:"rejected"`
	Denied   string `pack:"denied"`
}

func (r *record) slot(st state) *string {
	return [...]*string{&r.Accepted, &r.Pending, &r.Rejected, &r.Denied}[st]
}

func (r record) key(st state) string { return *r.slot(st) }

// offered returns the record after a connection with key, and where that key stands.
func (r record) offered(key string, autoAccept bool) (record, state) {
	switch {
	case key == r.Accepted:
		return r, accepted
	case key == r.Rejected:
		return r, rejected
	case key != r.Pending && (r.Accepted != "" || r.Pending != "" || r.Rejected != ""):
		// The first denied key stays, so that the one whose fingerprint an operator
		// has checked is the one that they accept.
		if r.Denied == "" {
			r.Denied = key
		}
		return r, denied
	case key == r.Denied:
		r.Denied = "" // the key that stood in its way is gone
	}
	if autoAccept {
		r.Accepted, r.Pending = key, ""
		return r, accepted
	}
	r.Pending = key
	return r, pending
}

// accept accepts the first key that is in one of the states.
func (r record) accept(from []state) record {
	for _, st := range from {
		if key := r.key(st); key != "" {
			*r.slot(st) = ""
			r.Accepted, r.Pending = key, ""
			break
		}
	}
	return r
}

// reject drops the keys in the states, and remembers the first as rejected.
func (r record) reject(from []state) record {
	for _, st := range from {
		if key := r.key(st); key != "" {
			r.Rejected = key
			break
		}
	}
	return r.drop(from)
}

func (r record) drop(from []state) record {
	for _, st := range from {
		*r.slot(st) = ""
	}
	return r
}
