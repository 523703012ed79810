package spec

// ArtifactTotals counts the files that a job has stored.
type ArtifactTotals struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
}

// Artifact is a file, a link or an empty folder that a job has stored.
type Artifact struct {
	Job string `json:"job"`
	// Path is below the job's working directory.
	Path string `json:"path"`
	Size int64  `json:"size"`
	// SHA256 is in hexadecimal, and empty but for a file.
	SHA256     string       `json:"sha256"`
	Type       ArtifactType `json:"type"`
	Executable bool         `json:"executable,omitempty"`
	// Target is where a link leads.
	Target string `json:"target,omitempty"`
}

// ArtifactType says what an artifact is.
type ArtifactType string

// The types of artifact. A folder is one only if it is empty.
const (
	ArtifactFile   ArtifactType = "file"
	ArtifactLink   ArtifactType = "link"
	ArtifactFolder ArtifactType = "folder"
)
