// Package transfer moves blobs over the cluster port, on connections that carry
// nothing else. It holds the protocol and the workers' Client.
//
// A connection carries one call at a time: a Request, then a Reply. Each is msgpack
// after its length. A blob that goes up follows a Reply that says Continue, so a
// refusal costs no bytes and a busy server makes the sender wait. One that comes down
// follows the Reply, which gives its size. A server that needs time says each second
// that it is working, so that its caller can tell slow from gone.
package transfer

import (
	"errors"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/s3"
)

// WorkerByte is the first byte of a worker's connection.
const WorkerByte = 'F'

// What a worker may ask. Servers ask more of each other.
const (
	OpPut = "put"
	OpGet = "get"
	// OpBegin asks for the owner of a new upload.
	OpBegin = "begin"
	// OpConfirm follows a write to a bucket, which counts if the Place is still the same.
	OpConfirm = "confirm"
)

// Request begins a call.
type Request struct {
	Op string `msgpack:"op"`
	// Blob is the blob's key, and for OpPut its size.
	Blob blob.Ref `msgpack:"blob"`
	// Check has the server check a blob before it sends it. The caller checks anyway,
	// so it asks for this only once a try has failed.
	Check bool `msgpack:"check,omitempty"`
	// Relay has the server send a blob itself, even from a bucket.
	Relay bool `msgpack:"relay,omitempty"`

	// A worker gives its name, and the fence of an attempt or the ticket of an upload.
	Worker string `msgpack:"worker,omitempty"`
	Fence  uint64 `msgpack:"fence,omitempty"`
	Ticket string `msgpack:"ticket,omitempty"`
	// Stored is what the owner has stored or is storing besides, through any server.
	Stored int64 `msgpack:"stored,omitempty"`

	// CRC guards a blob between servers, the first of which has checked its hash.
	CRC   uint32 `msgpack:"crc,omitempty"`
	Shard int    `msgpack:"shard,omitempty"`
}

// Reply ends a call, unless it says Working or Continue.
type Reply struct {
	Working  bool `msgpack:"working,omitempty"`
	Continue bool `msgpack:"continue,omitempty"`

	Error string `msgpack:"error,omitempty"`
	// Code marks an error that asking again does not mend.
	Code string `msgpack:"code,omitempty"`
	// Size is that of the bytes that follow.
	Size int64 `msgpack:"size,omitempty"`

	// Owner and Ticket answer OpBegin.
	Owner  blob.Owner `msgpack:"owner,omitempty"`
	Ticket string     `msgpack:"ticket,omitempty"`
	// Bucket, if set, is the request to make in place of moving bytes here. Place is the
	// serial of the place that takes writes.
	Bucket *s3.Presigned `msgpack:"bucket,omitempty"`
	Place  uint64        `msgpack:"place,omitempty"`
	// Voters names the set of voters that a server knew once it had synced a blob.
	Voters uint64 `msgpack:"voters,omitempty"`
}

// About returns a request that is about a blob.
func About(op string, key blob.Key, size int) Request {
	return Request{Op: op, Blob: blob.Ref{Owner: key.Owner, Hash: key.Hash, Size: int64(size)}}
}

var finalErrors = map[string]error{"not_found": blob.ErrNotFound, "full": blob.ErrFull, "refused": blob.ErrRefused}

func codeOf(err error) string {
	for code, final := range finalErrors {
		if errors.Is(err, final) {
			return code
		}
	}
	return ""
}

// remoteError is an error that a server sent. The connection is still sound.
type remoteError struct{ message, code string }

func (e remoteError) Error() string { return e.message }
func (e remoteError) Unwrap() error { return finalErrors[e.code] }
