package record

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"strings"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/execution"
)

// ArtifactDigest stands for what a job hands to an input with a clean path: equal
// digests mean equal files. While the job's artifacts are few it covers only those at
// that path, and otherwise all of them. It is zero for a job without artifacts.
func (j *Job) ArtifactDigest(path string) blob.Hash {
	a := j.Details().Artifacts
	switch {
	case a == nil:
		return blob.Hash{}
	case len(a.Paths) == 0:
		return a.Manifest.Hash
	}
	hash := sha256.New()
	for p := range pathsAt(a, path) {
		fmt.Fprintf(hash, "%d:%s%s", len(p.Path), p.Path, p.Digest[:])
	}
	return blob.Hash(hash.Sum(nil))
}

// ArtifactsAt returns how many bytes of the job's artifacts lie at a clean path at
// most, and false if it is certain that there is nothing.
func (j *Job) ArtifactsAt(path string) (size int64, possible bool) {
	a := j.Details().Artifacts
	switch {
	case a == nil:
		return 0, path == "."
	case len(a.Paths) == 0:
		return a.Content.Size, true
	}
	for p := range pathsAt(a, path) {
		size, possible = size+p.Size, true
	}
	return size, possible
}

func pathsAt(a *execution.Artifacts, path string) iter.Seq[*execution.ArtifactPath] {
	return func(yield func(*execution.ArtifactPath) bool) {
		for i := range a.Paths {
			rest, below := strings.CutPrefix(a.Paths[i].Path, path)
			if (path == "." || below && (rest == "" || rest[0] == '/')) && !yield(&a.Paths[i]) {
				return
			}
		}
	}
}
