package execution

import "github.com/titan/titan/blob"

// ArtifactsCapability is that of a worker which stores artifacts and fetches inputs.
const ArtifactsCapability = "artifacts"

// Artifacts refers to the files that an attempt left. Package blob/artifact has the
// format.
type Artifacts struct {
	// Manifest has no times and no owner in it, so equal files give an equal hash.
	Manifest blob.Ref `msgpack:"manifest"`
	// Content holds the bytes of all the files, end to end.
	Content blob.Ref `msgpack:"content,omitempty"`
	Files   int      `msgpack:"files,omitempty"`
	// Paths repeats the manifest if that is short and has no link, and is else empty.
	Paths []ArtifactPath `msgpack:"paths,omitempty"`
}

// Limits on Artifacts.Paths, which the state keeps in memory.
const (
	MaxArtifactPaths     = 16
	MaxArtifactPathBytes = 128
)

// ArtifactPath is a file or an empty folder. Digest covers its kind and its bytes.
type ArtifactPath struct {
	Path   string    `msgpack:"path"`
	Digest blob.Hash `msgpack:"digest"`
	Size   int64     `msgpack:"size,omitempty"`
}

// ArtifactInput is a file or a folder of another job, of which a job finds its own copy
// at the path in the variable Name.
type ArtifactInput struct {
	Name string `msgpack:"name"`
	// Path is clean, and . for all the artifacts.
	Path string `msgpack:"path"`
	// Gathered says that the Sources are the items of a fan-out, in order, which each
	// get a folder. Otherwise there is one.
	Gathered bool             `msgpack:"gathered,omitempty"`
	Sources  []ArtifactSource `msgpack:"sources,omitempty"`
}

// ArtifactSource is a job that an input comes from. Its references are zero if it left
// no artifacts.
type ArtifactSource struct {
	Job      string   `msgpack:"job"`
	Manifest blob.Ref `msgpack:"manifest,omitempty"`
	Content  blob.Ref `msgpack:"content,omitempty"`
	// Optional says that the reader starts even if the path is not there.
	Optional bool `msgpack:"optional,omitempty"`
}
