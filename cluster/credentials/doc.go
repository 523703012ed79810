// Package credentials makes and reads a cluster's certificates and keys, and
// turns them into TLS settings, sealed values and tokens.
//
// All servers share one file and all workers another. A certificate therefore
// proves a role within a cluster, not the identity of one machine.
package credentials
