package wire

import (
	"fmt"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

const (
	maxDepth    = 16
	maxElements = 1 << 20
)

// checkValue walks one value without building it. The decoder allocates
// whatever length is declared, so every length must first be shown to be real.
// Decoder.Skip alone would show that, but it recurses without a limit.
func checkValue(d *msgpack.Decoder, depth int) error {
	code, err := d.PeekCode()
	if err != nil {
		return err
	}
	var elements int
	switch {
	case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
		elements, err = d.DecodeArrayLen()
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		elements, err = d.DecodeMapLen()
		elements *= 2
	case msgpcode.IsExt(code):
		return fmt.Errorf("extension type %#x is not part of the protocol", code)
	default:
		return d.Skip()
	}
	switch {
	case err != nil:
		return err
	case depth == maxDepth:
		return fmt.Errorf("values are nested more than %d deep", maxDepth)
	case elements > maxElements:
		return fmt.Errorf("a list has more than %d elements", maxElements)
	}
	for range elements {
		if err := checkValue(d, depth+1); err != nil {
			return err
		}
	}
	return nil
}
