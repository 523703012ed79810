package bundle

import (
	"fmt"

	"github.com/titan/titan/spec"
)

// Limits on what a bundle in memory holds, beside spec.MaxBundleBytes.
const (
	MaxUnpackedBytes = 256 << 20
	MaxEntries       = 20_000
)

const (
	maxPathBytes = 1024
	// maxNameBytes bounds what is kept in memory of a bundle: its paths, the targets
	// of its links and the first lines of its scripts. No small bundle can reach it.
	maxNameBytes = 64 << 20
)

type limits struct {
	packed, unpacked int64
	entries          int
}

var (
	// small is what every release can read.
	small = limits{packed: spec.MaxBundleBytes, unpacked: MaxUnpackedBytes, entries: MaxEntries}
	large = limits{packed: spec.MaxShippedBytes, unpacked: 4 << 30, entries: 100_000}
)

// stream bounds decompression, headers and padding included.
func (l limits) stream() int64 { return l.unpacked + int64(l.entries)*4*maxPathBytes }

func sizeText(bytes int64) string {
	if bytes >= 1<<30 {
		return fmt.Sprintf("%d GiB", bytes>>30)
	}
	return fmt.Sprintf("%d MiB", bytes>>20)
}
