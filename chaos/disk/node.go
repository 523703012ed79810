package disk

import (
	"maps"
	"math/rand/v2"
	"slices"
)

const (
	// sectorBytes is what a disk writes whole or not at all.
	sectorBytes = 512
	blockBytes  = 4096
)

// node is a file or a folder: as programs see it, as it was last synced, and the
// changes from the one to the other.
type node struct {
	id   uint64
	name string
	mode uint32

	data, syncedData []byte
	writes           []write
	// blocks holds those that were ever written, and so need no new space.
	blocks map[int]bool

	names, syncedNames map[string]*node
	// Each of renames gives names to nodes at once. A nil node removes its name.
	renames []map[string]*node
}

// write is a change to a file. One without data sets its length to offset.
type write struct {
	offset int
	data   []byte
}

func (w write) applyTo(file []byte) []byte {
	end := w.offset + len(w.data)
	if end > len(file) {
		file = append(file, make([]byte, end-len(file))...)
	}
	if w.data == nil {
		return file[:end]
	}
	copy(file[w.offset:], w.data)
	return file
}

// pieces cuts a write where units of so many bytes meet.
func (w write) pieces(unit int) []write {
	if w.data == nil {
		return []write{w}
	}
	var pieces []write
	for len(w.data) > 0 {
		length := min(len(w.data), unit-w.offset%unit)
		pieces = append(pieces, write{w.offset, w.data[:length]})
		w = write{w.offset + length, w.data[length:]}
	}
	return pieces
}

func (n *node) needsBlock(w write) bool {
	return slices.ContainsFunc(w.pieces(blockBytes), func(p write) bool { return !n.blocks[p.offset/blockBytes] })
}

func (n *node) write(w write) {
	n.data, n.writes = w.applyTo(n.data), append(n.writes, w)
	if w.data != nil {
		for _, piece := range w.pieces(blockBytes) {
			n.blocks[piece.offset/blockBytes] = true
		}
	}
}

func (n *node) rename(change map[string]*node) {
	applyNames(n.names, change)
	n.renames = append(n.renames, change)
}

func applyNames(names, change map[string]*node) {
	maps.Copy(names, change)
	maps.DeleteFunc(names, func(_ string, n *node) bool { return n == nil })
}

// loss says which unsynced changes reach the disk.
type loss struct {
	keeps func() bool
	// tears asks for each sector, and not once for a whole write.
	tears bool
}

var keepAll = loss{keeps: func() bool { return true }}

// randomLoss drops all changes, keeps all, or keeps some without those before them.
func randomLoss(r *rand.Rand) loss {
	share := [...]float64{0, 0, 0.2, 0.5, 0.5, 0.9, 1}[r.IntN(7)]
	return loss{keeps: func() bool { return r.Float64() < share }, tears: r.IntN(2) == 0}
}

func (n *node) sync() {
	n.settleWrites(keepAll)
	n.settleNames(keepAll)
}

// failSync leaves the file's length, and a folder's changes, to the next sync:
// file systems keep those in a journal of their own.
func (n *node) failSync(l loss) {
	length := write{offset: len(n.data)}
	n.settleWrites(l)
	n.data, n.writes = length.applyTo(slices.Clone(n.syncedData)), []write{length}
}

func (n *node) settleWrites(l loss) {
	for _, w := range n.writes {
		pieces := []write{w}
		if l.tears {
			pieces = w.pieces(sectorBytes)
		}
		for _, piece := range pieces {
			if l.keeps() {
				n.syncedData = piece.applyTo(n.syncedData)
			}
		}
	}
	n.writes = nil
}

func (n *node) settleNames(l loss) {
	for _, change := range n.renames {
		if l.keeps() {
			applyNames(n.syncedNames, change)
		}
	}
	n.renames = nil
}

// settleTree leaves a node, and all below it, with only what reached the disk.
func (n *node) settleTree(l loss) {
	n.settleWrites(l)
	n.settleNames(l)
	n.data, n.names = append(n.data[:0], n.syncedData...), maps.Clone(n.syncedNames)
	// In order, so that a seed loses the same each time.
	for _, name := range slices.Sorted(maps.Keys(n.names)) {
		n.names[name].settleTree(l)
	}
}
