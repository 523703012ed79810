package logpack

import "slices"

// Keep returns a pack with only the logs of some attempts. It holds one block at a time,
// and compresses again only those that lose a piece.
func Keep(pack []byte, wanted func(fence uint64) bool) ([]byte, error) {
	in := input{rest: pack}
	if string(in.take(uint64(len(magic)))) != magic {
		return nil, ErrDamaged
	}
	var sizes []uint64
	for count := in.number(); count > 0 && !in.damaged; count-- {
		_, _ = in.number(), in.number()
		sizes = append(sizes, in.number())
	}
	var index, blocks []byte
	var count uint64
	for _, size := range sizes {
		frame := in.take(size)
		block, err := decoder().DecodeAll(frame, nil)
		if err != nil {
			return nil, ErrDamaged
		}
		kept, first := keepPieces(block, wanted)
		if len(kept) == 0 {
			continue
		}
		if len(kept) < len(block) {
			frame = encoder().EncodeAll(kept, nil)
		}
		index, blocks, count = appendNumbers(index, first.Fence, uint64(first.Offset), uint64(len(frame))), append(blocks, frame...), count+1
	}
	if in.damaged {
		return nil, ErrDamaged
	}
	return slices.Concat(appendNumbers([]byte(magic), count), index, blocks), nil
}

// keepPieces also says where the first of them begins.
func keepPieces(block []byte, wanted func(fence uint64) bool) (kept []byte, first Piece) {
	for in := (input{rest: block}); len(in.rest) > 0; {
		from := in.rest
		if p, _ := in.piece(); !in.damaged && wanted(p.Fence) {
			if len(kept) == 0 {
				first = p
			}
			kept = append(kept, from[:len(from)-len(in.rest)]...)
		}
	}
	return kept, first
}
