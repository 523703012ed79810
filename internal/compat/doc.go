// Package compat holds the tests that programs written against the last release
// keep working: the Go packages for users, the HTTP API, the workflow file and
// the command line lose nothing that it had. Run them with make compat-test.
package compat
