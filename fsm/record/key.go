package record

import "strings"

// Scoped returns the key of a tenant's name. No tenant has a slash in its own.
func Scoped(tenant, name string) string { return tenant + "/" + name }

// TenantOf returns the tenant of a key from Scoped.
func TenantOf(key string) string {
	tenant, _, _ := strings.Cut(key, "/")
	return tenant
}

// JobKey names a job by its run's number and its position in that run.
type JobKey uint64

const positionBits = 24

// MaxPosition is the last position that a run has for a job.
const MaxPosition = 1<<positionBits - 1

func NewJobKey(run uint64, position int32) JobKey {
	return JobKey(run<<positionBits | uint64(position))
}

func (k JobKey) Run() uint64 { return uint64(k) >> positionBits }

func (k JobKey) Position() int32 { return int32(k & MaxPosition) }

// NameOf returns the name in a key from Scoped.
func NameOf(key string) string {
	_, name, _ := strings.Cut(key, "/")
	return name
}
