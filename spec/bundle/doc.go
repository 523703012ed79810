// Package bundle packs the files that a workflow ships, and unpacks them into a
// workspace.
//
// A bundle is a gzipped tar archive of files, folders and relative links. It
// holds no owners or times, so equal files give equal bytes. Faults of a folder
// or an archive are reported as *spec.Error.
//
// WriteWorkflow, Inspect and Extract work on streams, of up to spec.MaxShippedBytes
// that unpack to 4 GiB and 100,000 files. The functions that take or return a bundle
// in memory have the lower limits that every release can read.
package bundle
