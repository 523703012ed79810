package record

// Tenant holds the settings and the totals of one name space.
type Tenant struct {
	Name string `msgpack:"name"`
	// Ended counts the jobs that have ever ended.
	Ended uint64 `msgpack:"ended,omitempty"`
	// RequireSecretList gives a run without a list of secrets the empty one.
	RequireSecretList bool `msgpack:"require_secret_list,omitempty" format:"2"`

	Counts     Counts `msgpack:"-"`
	Dead       int    `msgpack:"-"`
	StoreBytes int    `msgpack:"-"`
	Generation uint64 `msgpack:"-"`
}

// Value is an entry of a tenant's store.
type Value struct {
	Key       string `msgpack:"key"`
	Value     string `msgpack:"value"`
	Revision  uint64 `msgpack:"revision"`
	ExpiresAt int64  `msgpack:"expires_at,omitempty"`
}
