// Package lab is the machinery of a chaos run: real titan processes, the
// network between them, and the levers that break both. It knows nothing of
// which lever is pulled when.
package lab
