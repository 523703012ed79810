// Package bundle packs the files that a workflow ships, and unpacks them into a
// workspace.
//
// A bundle is a gzipped tar archive of files, folders and relative links. It
// holds no owners or times, so equal files give equal bytes. Faults of a folder
// or an archive are reported as *spec.Error.
package bundle
