package artifact

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/spec"
)

// A stored manifest is its header, and then for each entry the kind and the path. A
// file goes on with its size and hash, and a link with its target. Numbers are varints,
// and text follows its length. Offsets are the sums of the sizes before.
const header = "titan artifacts 1\n"

const maxManifestBytes = 32 << 20

// ErrMalformed marks a stored manifest that cannot be used.
var ErrMalformed = errors.New("the list of artifacts is malformed, or needs a newer Titan")

// Encode returns the stored form, which is the same for equal files.
func (m Manifest) Encode() []byte {
	appendText := func(data []byte, text string) []byte {
		return append(binary.AppendUvarint(data, uint64(len(text))), text...)
	}
	data := []byte(header)
	for i := range m {
		e := &m[i]
		data = appendText(append(data, byte(e.Kind)), e.Path)
		if e.IsFile() {
			data = append(binary.AppendUvarint(data, uint64(e.Size)), e.Hash[:]...)
		} else if e.Kind == Link {
			data = appendText(data, e.Target)
		}
	}
	return data
}

// decoder yields zero values once it has failed.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) take(n uint64) []byte {
	if d.failed = d.failed || n > uint64(len(d.rest)); d.failed {
		return nil
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) number() uint64 {
	value, n := binary.Uvarint(d.rest)
	d.failed = d.failed || n <= 0
	d.take(uint64(max(n, 0)))
	return value
}

func (d *decoder) text() string { return string(d.take(d.number())) }

// decode returns a manifest that has passed Check.
func decode(data []byte) (m Manifest, err error) {
	rest, known := bytes.CutPrefix(data, []byte(header))
	d := decoder{rest: rest, failed: !known}
	for offset := int64(0); len(d.rest) > 0 && !d.failed && len(m) <= spec.MaxArtifactFiles; {
		e := Entry{Kind: Kind(d.take(1)[0]), Offset: offset}
		e.Path = d.text()
		if e.IsFile() {
			e.Size = int64(d.number())
			copy(e.Hash[:], d.take(uint64(len(e.Hash))))
		} else if e.Kind == Link {
			e.Target = d.text()
		}
		m, offset = append(m, e), offset+e.Size
	}
	if d.failed {
		return nil, ErrMalformed
	}
	if err := m.Check(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return m, nil
}

// Load reads and checks a manifest. The zero Ref gives an empty one.
func Load(ctx context.Context, store blob.Getter, ref blob.Ref) (Manifest, error) {
	switch {
	case ref.IsZero():
		return nil, nil
	case ref.Size < 0 || ref.Size > maxManifestBytes:
		return nil, ErrMalformed
	}
	data, err := blob.ReadAll(ctx, store, ref)
	if err != nil {
		return nil, err
	}
	return decode(data)
}
