package spec

import "time"

// Value is an entry of a tenant's key-value store.
type Value struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	// Revision is new with each write, and never used twice for a key.
	Revision  uint64    `json:"revision"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// SecretStatus is all that Titan shows of a secret.
type SecretStatus struct {
	Name      string    `json:"name"`
	UpdatedAt time.Time `json:"updated_at"`
	UpdatedBy string    `json:"updated_by,omitempty"`
}

// TokenStatus describes a token. Token is set only in the answer that creates it.
type TokenStatus struct {
	Name      string    `json:"name"`
	Role      Role      `json:"role"`
	Tenant    string    `json:"tenant,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	Token     string    `json:"token,omitempty"`
}
