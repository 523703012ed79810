package backup

import (
	"context"
	"iter"
	"slices"

	"github.com/titan/titan/blob"
)

// Refs is a state, as far as a backup cares.
type Refs interface {
	// StoredFiles yields in the order of blob.Ref.Compare.
	StoredFiles() iter.Seq[blob.Ref]
}

// CopyLive copies the files of a cluster that goes on collecting them. It returns a
// state, from read, of which it has copied every file but those that are lost.
//
// Nothing holds collection back. Instead, a file that is not found calls for a newer
// state: if that still refers to it, it is lost, and if not, nobody needs it. The
// files that the newer state adds are then copied in the same way.
func CopyLive[S Refs](ctx context.Context, state S, read func() (S, error), from blob.Getter, to blob.Putter) (_ S, lost int, err error) {
	var missed []blob.Ref
	for files := state.StoredFiles(); ; {
		failed, err := blob.CopyFiles(ctx, files, from, to)
		if err != nil {
			return state, 0, err
		}
		if len(failed) == 0 {
			lost = len(missed)
			for range without(slices.Values(missed), state.StoredFiles()) {
				lost--
			}
			return state, lost, nil
		}
		missed = append(missed, failed...)
		slices.SortFunc(missed, blob.Ref.Compare)
		missed = slices.Compact(missed)
		copied := state.StoredFiles()
		if state, err = read(); err != nil {
			return state, 0, err
		}
		files = without(state.StoredFiles(), copied)
	}
}

// without yields those of all that are not in others. Both are in order.
func without(all, others iter.Seq[blob.Ref]) iter.Seq[blob.Ref] {
	return func(yield func(blob.Ref) bool) {
		next, stop := iter.Pull(others)
		defer stop()
		other, more := next()
		for ref := range all {
			for more && other.Compare(ref) < 0 {
				other, more = next()
			}
			if (!more || other != ref) && !yield(ref) {
				return
			}
		}
	}
}
