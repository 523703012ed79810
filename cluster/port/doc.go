// Package port is the cluster port: one TCP listener, under mutual TLS when
// there are credentials, that carries several protocols. The first byte of a
// connection names its protocol.
package port
