package record

import (
	"encoding/binary"
	"iter"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/fsm/format"
)

// Log says that a pack holds a span of one attempt's log or, with Group, the whole logs
// of several attempts of one run. It is replaced, never changed.
type Log struct {
	Run uint64 `msgpack:"run"`
	// Fence is the lowest of a group.
	Fence uint64   `msgpack:"fence"`
	Pack  blob.Ref `msgpack:"pack,omitempty"`
	// Start and End are offsets in what the attempt printed.
	Start int64 `msgpack:"start,omitempty"`
	End   int64 `msgpack:"end,omitempty"`
	// Size is that of the whole log, if the worker had seen it end.
	Size int64 `msgpack:"size,omitempty"`
	// The bytes from Head to Resume had been dropped, as the log was over its limit.
	Head   int64 `msgpack:"head,omitempty"`
	Resume int64 `msgpack:"resume,omitempty"`
	// Group has two uvarints for each attempt: how far its fence is past Fence, and its size.
	Group []byte `msgpack:"group,omitempty"`
	// Section is set once the pack has been copied into a larger blob, which Pack then names.
	Section *Section `msgpack:"section,omitempty"`
}

// Section is a part of a blob.
type Section struct {
	Offset int64 `msgpack:"offset,omitempty"`
	Length int64 `msgpack:"length"`
}

// InSmallPack reports whether archiving copies the pack. A reference to each of millions
// would keep that many files on the disk, and their names in memory.
func (l *Log) InSmallPack() bool { return l.Section != nil || l.Pack.Size <= format.SmallPackBytes }

// Grouped reports whether the record stands for several attempts.
func (l *Log) Grouped() bool { return len(l.Group) > 0 }

// Whole reports whether the span is all of its log.
func (l *Log) Whole() bool { return l.Start == 0 && l.End == l.Size && l.Resume == 0 }

// GroupLogs returns one record for whole logs of one run and pack, in order of fence.
func GroupLogs(logs []Log) Log {
	if len(logs) == 1 {
		return logs[0]
	}
	group := Log{Run: logs[0].Run, Fence: logs[0].Fence, Pack: logs[0].Pack, Section: logs[0].Section}
	for _, l := range logs {
		group.Group = binary.AppendUvarint(binary.AppendUvarint(group.Group, l.Fence-group.Fence), uint64(l.Size))
	}
	return group
}

// Spans yields what GroupLogs was given.
func (l *Log) Spans() iter.Seq[Log] {
	return func(yield func(Log) bool) {
		if !l.Grouped() {
			yield(*l)
		}
		for rest := l.Group; len(rest) > 0; {
			distance, n := binary.Uvarint(rest)
			size, m := binary.Uvarint(rest[max(n, 0):])
			if n <= 0 || m <= 0 || !yield(Log{Run: l.Run, Fence: l.Fence + distance, Pack: l.Pack, Section: l.Section, End: int64(size), Size: int64(size)}) {
				return
			}
			rest = rest[n+m:]
		}
	}
}
