// Package bench is the titan bench command, which measures a running cluster
// through the same API and worker protocol that everything else uses.
package bench
