// Package dashboard serves Titan's web dashboard from the binary.
//
// The dashboard is a TypeScript program in src that talks to the HTTP API like
// any other client. Its bundle in dist is committed, so that building Titan
// needs only Go; "npm run build" in this folder makes it again.
package dashboard
