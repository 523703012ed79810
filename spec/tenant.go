package spec

// TenantStatus holds the settings of a tenant.
type TenantStatus struct {
	Name string `json:"name"`
	// RequireSecretList makes a workflow without top-level secrets count as one with
	// an empty list.
	RequireSecretList bool `json:"require_secret_list"`
	// StateBytes is what its open runs and named workflows take of the servers' memory.
	// MaxStateBytes limits that, unless it is zero.
	StateBytes    int64 `json:"state_bytes"`
	MaxStateBytes int64 `json:"max_state_bytes"`
}

// TenantUpdate changes the settings that it gives, and leaves the others.
type TenantUpdate struct {
	RequireSecretList *bool `json:"require_secret_list,omitempty"`
	// MaxStateBytes of zero leaves only the cluster's limit.
	MaxStateBytes *int64 `json:"max_state_bytes,omitempty"`
}
