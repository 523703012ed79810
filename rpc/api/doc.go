// Package api serves Titan's HTTP API.
//
// A request passes the Host and Origin checks of the server that it reached,
// and is then forwarded to the leader unless that server leads or may answer
// from its own replica. The server that answers checks the token and the role,
// so a forwarding server is trusted with nothing. Each route is declared once,
// with the role that it needs, and the OpenAPI document is made from that.
package api
