// Package cron turns a cron expression and a time zone into instants.
//
// It follows Debian's cron where clocks change. An expression whose minute and
// hour are both fixed fires once for a time that occurs twice, the first time,
// and fires for a skipped time at the moment of the change. An expression whose
// minute or hour starts with * follows the clock as it is.
package cron
