package fsm

import (
	"cmp"

	"github.com/tidwall/btree"
)

// The state holds its trees as interfaces for the compiler's sake. It builds every
// method of each generic type that it can reach from an imported one, so with the
// trees in plain sight every package that mentions State would build them all again.
//
// Methods that take a function are left to mapTree and setTree, since through an
// interface the function and all that it captures would move to the heap.

// treeMap is a *btree.Map.
type treeMap[K cmp.Ordered, V any] interface {
	Get(K) (V, bool)
	Set(K, V) (V, bool)
	Load(K, V) (V, bool)
	Delete(K) (V, bool)
	Min() (K, V, bool)
	Len() int
	Keys() []K
	Values() []V
}

// treeSet is a *btree.BTreeG.
type treeSet[T any] interface {
	Get(T) (T, bool)
	Set(T) (T, bool)
	Load(T) (T, bool)
	Delete(T) (T, bool)
	Clear()
	Min() (T, bool)
	Len() int
	Items() []T
}

func mapTree[K cmp.Ordered, V any](m treeMap[K, V]) *btree.Map[K, V] { return m.(*btree.Map[K, V]) }

func setTree[T any](s treeSet[T]) *btree.BTreeG[T] { return s.(*btree.BTreeG[T]) }
