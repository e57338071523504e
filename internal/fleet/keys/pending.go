package keys

// Offer is a key that waits to be accepted.
type Offer struct{ ID, Fingerprint string }

// Pending returns the keys that wait, by id.
func (s *Store) Pending() []Offer {
	var ids []string
	s.mu.RLock()
	if s.counts[pending] > 0 {
		for id, e := range s.entries {
			if e.key(pending) != "" {
				ids = append(ids, id)
			}
		}
	}
	s.mu.RUnlock()
	var offers []Offer
	for _, item := range s.list(sorted(ids))[pending] {
		offers = append(offers, Offer{item.id, fingerprint(item.key)})
	}
	return offers
}
