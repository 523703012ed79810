package nemesis

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/titan/titan/chaos/lab"
)

// spoiledAtOnce is enough copies that some are read again.
const spoiledAtOnce = 20

func deleteBlobs(r *round) { r.spoilBlobs(os.Remove) }

func damageBlobs(r *round) {
	r.spoilBlobs(func(path string) error { return r.damage(path, 1) })
}

// damage changes up to so many bytes in a row of a file, or cuts it short.
func (r *round) damage(path string, most int) error {
	data, err := os.ReadFile(path)
	if err != nil || len(data) == 0 {
		return err
	}
	at := r.rand.IntN(len(data))
	if r.rand.IntN(3) == 0 {
		return os.Truncate(path, int64(at))
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	changed := data[at:min(len(data), at+1+r.rand.IntN(most))]
	for i := range changed {
		changed[i] = ^changed[i]
	}
	_, err = file.WriteAt(changed, int64(at))
	return err
}

// spoilBlobs harms copies on one running server, and leaves them for Titan to find. It
// takes only blobs that are good on every server: otherwise this, an earlier harm and
// a later wipe could add up to all copies.
func (r *round) spoilBlobs(spoil func(path string) error) {
	if !r.Lab.StoresFiles() || !r.await(r.Lab.Whole) {
		return
	}
	victim := r.minority()[0]
	files, spoiled := victim.Blobs(), 0
	r.rand.Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
	for _, path := range files {
		name := strings.TrimPrefix(path, victim.BlobDir())
		lacks := func(n *lab.Node) bool { return !isGoodCopy(filepath.Join(n.BlobDir(), name)) }
		// A sweep may take the file at any moment.
		if spoiled < spoiledAtOnce && !slices.ContainsFunc(r.Lab.Voters(), lacks) && spoil(path) == nil {
			r.strike(victim)
			spoiled++
		}
	}
}

func isGoodCopy(path string) bool {
	data, err := os.ReadFile(path)
	return err == nil && strings.HasSuffix(path, fmt.Sprintf("-%x", sha256.Sum256(data)))
}
