package record

import (
	"slices"
	"time"

	"github.com/titan/titan/spec"
)

// Secret is sealed with the cluster's data key.
type Secret struct {
	Tenant    string `msgpack:"tenant"`
	Name      string `msgpack:"name"`
	Sealed    []byte `msgpack:"sealed"`
	UpdatedAt int64  `msgpack:"updated_at"`
	UpdatedBy string `msgpack:"updated_by,omitempty"`
}

// Connection is another system that schedules send to. Sealed holds its address and
// credentials.
type Connection struct {
	Name      string              `msgpack:"name"`
	Kind      spec.ConnectionKind `msgpack:"kind"`
	Tenants   []string            `msgpack:"tenants,omitempty"`
	Subscribe bool                `msgpack:"subscribe,omitempty"`
	Sealed    []byte              `msgpack:"sealed"`
	UpdatedAt int64               `msgpack:"updated_at"`
}

// Grants reports whether a tenant may use the connection.
func (c *Connection) Grants(tenant string) bool {
	return slices.Contains(c.Tenants, tenant) || slices.Contains(c.Tenants, "*")
}

// Token holds the hash of a token, and what that may do.
type Token struct {
	Name      string        `msgpack:"name"`
	Role      spec.Role     `msgpack:"role"`
	Tenant    string        `msgpack:"tenant,omitempty"`
	Hash      string        `msgpack:"hash"`
	TTL       time.Duration `msgpack:"ttl,omitempty"`
	CreatedAt int64         `msgpack:"created_at"`
	ExpiresAt int64         `msgpack:"expires_at,omitempty"`
}
