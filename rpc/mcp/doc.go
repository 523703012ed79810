// Package mcp lets an assistant drive a cluster through the Model Context
// Protocol.
//
// It is an ordinary client of the HTTP API, so the token's role and tenant bind
// it. What it adds is for a reader with a small window and no manual: results
// are bounded, and an error says how to correct the call.
package mcp
