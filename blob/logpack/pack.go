// Package logpack is the stored form of attempts' logs, and what a worker and a server
// must agree on so that a reader can change from one to the other in mid-log.
//
// A pack is one blob with spans of any number of logs:
//
//	magic, count of blocks, then for each block: its first fence and offset, its length
//	the blocks, each a zstd frame of pieces in order of fence and offset
//	a piece: fence, offset, length of times, length of data, times, data
//
// Numbers are uvarints. Brief logs share a block and so compress together, and a read
// inflates one block only.
package logpack

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

const (
	magic = "titanlp1"
	// blockBytes bounds the data of a piece, and a block ends once it has as much.
	blockBytes = 128 << 10
	// maxInflated leaves room for two pieces with a time for every byte.
	maxInflated = 32 * blockBytes
)

// ErrDamaged is the error for bytes that are no pack, or that lack what was asked for.
var ErrDamaged = errors.New("the pack of logs is damaged")

// Neither constructor fails with these options.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(2*blockBytes), zstd.WithEncoderCRC(false))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxInflated))
		return d
	})
)

// Piece is a stretch of one log.
type Piece struct {
	Fence uint64
	// Offset counts the bytes that the attempt printed before Data.
	Offset int64
	Data   []byte
	Times  Times
}

// End returns the offset after the piece.
func (p Piece) End() int64 { return p.Offset + int64(len(p.Data)) }

// Cut returns the part of the piece that lies between two offsets.
func (p Piece) Cut(from, to int64) Piece {
	from, to = max(from, p.Offset), min(to, p.End())
	return Piece{Fence: p.Fence, Offset: from, Data: p.Data[from-p.Offset : to-p.Offset], Times: p.Times.Between(from, to)}
}

func (p Piece) compare(other Piece) int {
	return cmp.Or(cmp.Compare(p.Fence, other.Fence), cmp.Compare(p.Offset, other.Offset))
}

// Encode returns the pack of pieces, no two of which overlap.
func Encode(pieces []Piece) []byte {
	var index, blocks, block []byte
	var count uint64
	endBlock := func() {
		before := len(blocks)
		blocks = encoder().EncodeAll(block, blocks)
		index, block = appendNumbers(index, uint64(len(blocks)-before)), block[:0]
		count++
	}
	for _, whole := range slices.SortedFunc(slices.Values(pieces), Piece.compare) {
		for at := whole.Offset; at < whole.End(); at += blockBytes {
			p := whole.Cut(at, at+blockBytes)
			if len(block) == 0 {
				index = appendNumbers(index, p.Fence, uint64(p.Offset))
			}
			times := p.Times.Encode()
			block = appendNumbers(block, p.Fence, uint64(p.Offset), uint64(len(times)), uint64(len(p.Data)))
			if block = append(append(block, times...), p.Data...); len(block) >= blockBytes {
				endBlock()
			}
		}
	}
	if len(block) > 0 {
		endBlock()
	}
	return slices.Concat(appendNumbers([]byte(magic), count), index, blocks)
}

// Find returns the piece of a pack that holds the byte of a log at an offset.
func Find(pack []byte, fence uint64, offset int64) (Piece, error) {
	block, err := inflateBlock(pack, Piece{Fence: fence, Offset: offset})
	if err != nil {
		return Piece{}, err
	}
	for in := (input{rest: block}); len(in.rest) > 0; {
		if p, times := in.piece(); !in.damaged && p.Fence == fence && p.Offset <= offset && offset < p.End() {
			p.Times = DecodeTimes(times)
			return p, nil
		}
	}
	return Piece{}, ErrDamaged
}

// inflateBlock returns the last block that begins no later than wanted.
func inflateBlock(pack []byte, wanted Piece) ([]byte, error) {
	in := input{rest: pack}
	if string(in.take(uint64(len(magic)))) != magic {
		return nil, ErrDamaged
	}
	var skipped, length uint64
	for count := in.number(); count > 0 && !in.damaged; count-- {
		first, size := Piece{Fence: in.number(), Offset: int64(in.number())}, in.number()
		if first.compare(wanted) <= 0 {
			skipped, length = skipped+length, size
		}
	}
	in.take(skipped)
	block, err := decoder().DecodeAll(in.take(length), nil)
	if err != nil || in.damaged {
		return nil, ErrDamaged
	}
	return block, nil
}

func appendNumbers(data []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		data = binary.AppendUvarint(data, n)
	}
	return data
}

// input is empty, and stays damaged, once more was asked of it than it had.
type input struct {
	rest    []byte
	damaged bool
}

func (in *input) number() uint64 {
	n, size := binary.Uvarint(in.rest)
	if size <= 0 {
		*in = input{damaged: true}
		return 0
	}
	in.rest = in.rest[size:]
	return n
}

// piece leaves the times encoded.
func (in *input) piece() (p Piece, times []byte) {
	p = Piece{Fence: in.number(), Offset: int64(in.number())}
	timesBytes, dataBytes := in.number(), in.number()
	times = in.take(timesBytes)
	p.Data = in.take(dataBytes)
	return p, times
}

func (in *input) take(n uint64) (data []byte) {
	if n > uint64(len(in.rest)) {
		*in = input{damaged: true}
		return nil
	}
	data, in.rest = in.rest[:n:n], in.rest[n:]
	return data
}
