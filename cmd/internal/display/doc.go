// Package display formats runs, tables and graphs for people.
//
// Whatever it is given may come from a user or a job, so it lets no control
// sequence through to a terminal and no syntax through to Mermaid or DOT.
package display
