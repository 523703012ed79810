// Package blob names stored files, and reads and writes them through a store.
//
// A blob is small enough to hold in memory, so it is checked against its hash before
// a byte of it is used, and another copy can stand in at any point of a long read. A
// longer file is a list of blobs.
//
// Every blob has an owner, which is open for a while and then closed for good. The
// state takes a new reference only to an open owner. So a blob is garbage exactly when
// its owner is closed and nothing refers to that owner: no clock decides it, and no
// sweep can race with an upload.
package blob

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
)

// ChunkBytes bounds a blob. A Ref means what it does by this number, so it is part of
// the stored format.
const ChunkBytes = 8 << 20

// MaxFileBytes is the longest file whose index fits in a blob.
const MaxFileBytes int64 = ChunkBytes / sha256.Size * ChunkBytes

// The errors of a store that asking again does not mend.
var (
	// ErrNotFound also stands for a blob of which every copy is damaged.
	ErrNotFound = errors.New("the stored file is missing or damaged")
	ErrFull     = errors.New("there is no room for stored files")
	ErrRefused  = errors.New("the store refused the request")
)

// CheckSize refuses a size that no blob has.
func CheckSize(size int64) error {
	if size < 0 || size > ChunkBytes {
		return fmt.Errorf("%w: a blob has at most %d bytes, not %d", ErrRefused, ChunkBytes, size)
	}
	return nil
}

// Putter stores blobs.
type Putter interface {
	// Put returns once the blob is durable. data has the key's hash, and is not kept.
	// To store a blob again is harmless, and mends it.
	Put(ctx context.Context, key Key, data []byte) error
}

// Getter reads blobs.
type Getter interface {
	// Get returns a blob that it has checked against the key's hash. It uses buffer,
	// which may be nil, if that has room. Either way the result is the caller's own.
	Get(ctx context.Context, key Key, buffer []byte) ([]byte, error)
}

// GetPutter reads and stores blobs.
type GetPutter interface {
	Getter
	Putter
}

// Store is a place for blobs. It is safe for concurrent use. Package blobtest holds
// each to these rules.
type Store interface {
	Putter
	Getter
	// List yields the blobs in any order, and stops after an error. One that is stored
	// or deleted meanwhile may be left out.
	List(ctx context.Context) iter.Seq2[Info, error]
	// Delete succeeds for a blob that is not there.
	Delete(ctx context.Context, key Key) error
}

// Info describes a stored blob.
type Info struct {
	Key  Key
	Size int64
}

// Hash is a SHA-256.
type Hash [sha256.Size]byte

// Sum returns the hash of data.
func Sum(data []byte) Hash { return sha256.Sum256(data) }

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// Owner is who stored a blob: an attempt, or an upload of any other kind.
type Owner struct {
	// Epoch is zero for an attempt, whose fence is then the ID. An upload has the epoch
	// in which it began, and a random ID.
	Epoch uint64 `msgpack:"epoch,omitempty"`
	ID    uint64 `msgpack:"id"`
}

// AttemptOwner returns the owner of what the attempt with a fence stores.
func AttemptOwner(fence uint64) Owner { return Owner{ID: fence} }

// Fence returns that of an attempt, or false for an upload.
func (o Owner) Fence() (uint64, bool) { return o.ID, o.Epoch == 0 }

func (o Owner) String() string { return fmt.Sprintf("%d-%d", o.Epoch, o.ID) }

// Key names a blob.
type Key struct {
	Owner Owner
	Hash  Hash
}

// String returns a name that is fit for a file, an object or a URL.
func (k Key) String() string { return k.Owner.String() + "-" + k.Hash.String() }

// Compare orders keys by owner first.
func (k Key) Compare(other Key) int {
	return Ref{Owner: k.Owner, Hash: k.Hash}.Compare(Ref{Owner: other.Owner, Hash: other.Hash})
}

// ParseKey reads exactly what Key.String writes.
func ParseKey(text string) (Key, error) {
	var key Key
	epoch, rest, _ := strings.Cut(text, "-")
	id, digits, _ := strings.Cut(rest, "-")
	// What does not parse is written differently, and so is refused below.
	key.Owner.Epoch, _ = strconv.ParseUint(epoch, 10, 64)
	key.Owner.ID, _ = strconv.ParseUint(id, 10, 64)
	hash, _ := hex.DecodeString(digits)
	if copy(key.Hash[:], hash); key.String() != text {
		return Key{}, fmt.Errorf("%.120q is not the name of a blob", text)
	}
	return key, nil
}
