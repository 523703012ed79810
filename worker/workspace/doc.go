// Package workspace keeps the folders that a worker's attempts run in, one for
// each run, and the shipped files that are unpacked into them.
package workspace
