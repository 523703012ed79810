// Package runner carries out one attempt: it prepares the workspace, files and
// variables, has a driver run the command, probes it if it is a service, and turns
// what happened into a result.
package runner
