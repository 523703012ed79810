package blob

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"sync"
)

// Ref refers to a stored file. Up to ChunkBytes, the file is the blob with that hash.
// Past it, that blob is an index: the hashes of the file's chunks, end to end. The
// zero Ref is the empty file, which needs no blob.
type Ref struct {
	Owner Owner `msgpack:"owner"`
	Hash  Hash  `msgpack:"hash"`
	Size  int64 `msgpack:"size"`
}

// IsZero reports whether the file is empty.
func (r Ref) IsZero() bool { return r.Size == 0 }

// Key names the file's only blob, or its index.
func (r Ref) Key() Key { return Key{Owner: r.Owner, Hash: r.Hash} }

// Compare orders references by owner first.
func (r Ref) Compare(other Ref) int {
	if r.Owner != other.Owner {
		return cmp.Or(cmp.Compare(r.Owner.Epoch, other.Owner.Epoch), cmp.Compare(r.Owner.ID, other.Owner.ID))
	}
	return cmp.Or(slices.Compare(r.Hash[:], other.Hash[:]), cmp.Compare(r.Size, other.Size))
}

// Chunks lists the blobs that hold the file's bytes, in order. It reads the index if
// there is one, which is then a further blob, named by Key.
func (r Ref) Chunks(ctx context.Context, store Getter) ([]Info, error) {
	switch {
	case r.Size < 0 || r.Size > MaxFileBytes:
		return nil, fmt.Errorf("%w: no file has %d bytes", ErrNotFound, r.Size)
	case r.IsZero():
		return nil, nil
	case r.Size <= ChunkBytes:
		return []Info{{Key: r.Key(), Size: r.Size}}, nil
	}
	index, err := store.Get(ctx, r.Key(), nil)
	if err != nil {
		return nil, err
	}
	count := int((r.Size + ChunkBytes - 1) / ChunkBytes)
	if len(index) != count*sha256.Size {
		return nil, fmt.Errorf("%w: %s is not the index of %d bytes", ErrNotFound, r.Key(), r.Size)
	}
	chunks := make([]Info, count)
	for i := range chunks {
		chunks[i] = Info{Key: Key{Owner: r.Owner, Hash: Hash(index[i*sha256.Size:])}, Size: min(ChunkBytes, r.Size-int64(i)*ChunkBytes)}
	}
	return chunks, nil
}

// RefsIn returns every Ref, but the zero ones, that msgpack would store of a value.
func RefsIn(value any) []Ref { return appendRefs(nil, reflect.ValueOf(value)) }

func appendRefs(refs []Ref, v reflect.Value) []Ref {
	if !v.IsValid() || !holdsRefs(v.Type()) {
		return refs
	}
	switch v.Kind() {
	case reflect.Pointer:
		return appendRefs(refs, v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			refs = appendRefs(refs, v.Index(i))
		}
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[Ref]() {
			if ref := v.Interface().(Ref); !ref.IsZero() {
				refs = append(refs, ref)
			}
			return refs
		}
		for field, value := range v.Fields() {
			if stored(field) {
				refs = appendRefs(refs, value)
			}
		}
	}
	return refs
}

func stored(field reflect.StructField) bool {
	return field.IsExported() && field.Tag.Get("msgpack") != "-"
}

var typesWithRefs sync.Map

func holdsRefs(t reflect.Type) bool {
	if known, ok := typesWithRefs.Load(t); ok {
		return known.(bool)
	}
	holds := t == reflect.TypeFor[Ref]()
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		holds = holdsRefs(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			holds = holds || stored(field) && holdsRefs(field.Type)
		}
	}
	typesWithRefs.Store(t, holds)
	return holds
}
