package spec

// TenantStatus holds the settings of a tenant.
type TenantStatus struct {
	Name string `json:"name"`
	// RequireSecretList makes a workflow without top-level secrets count as one with
	// an empty list.
	RequireSecretList bool `json:"require_secret_list"`
}

// TenantUpdate changes the settings that it gives, and leaves the others.
type TenantUpdate struct {
	RequireSecretList *bool `json:"require_secret_list,omitempty"`
}
