// Package examples holds workflows to try and to copy, and the tests that run
// them. They are explained in docs/pipelines.md.
package examples
