// Package spec holds what users write and read: workflow, schedule and
// connection definitions with their validation, the states of runs and jobs,
// and the requests and views of the HTTP API.
package spec
