package fsm

// tenant holds the totals of one name space.
type tenant struct {
	Name string `msgpack:"name"`
	// Ended counts the jobs that have ever ended.
	Ended uint64 `msgpack:"ended,omitempty"`

	counts     counts
	dead       int
	storeBytes int
	generation uint64
}

// editTenant returns a tenant that may be changed, and creates it on first use.
func (s *State) editTenant(name string) *tenant {
	t, ok := s.tenants.Get(name)
	if ok && t.generation == s.generation {
		return t
	}
	own := tenant{Name: name}
	if ok {
		own = *t
	}
	own.generation = s.generation
	s.tenants.Set(name, &own)
	return &own
}
