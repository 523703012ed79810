// Package deploy holds the files that install and watch a cluster, and the
// tests that keep them true to the binary.
package deploy
