package fsm

// StoredBundle returns the shipped files that a tenant has uploaded under a hash.
func (s *State) StoredBundle(tenant, hash string) ([]byte, bool) {
	b, ok := s.bundles.Get(scoped(tenant, hash))
	if !ok {
		return nil, false
	}
	return b.Data, true
}
