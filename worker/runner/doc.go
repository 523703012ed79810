// Package runner carries out one attempt as a real process: it prepares the
// workspace, files and environment, runs the command, probes it if it is a
// service, and turns what happened into a result.
package runner
