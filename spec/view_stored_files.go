package spec

// StoreStatus describes the stored files.
type StoreStatus struct {
	StoreLocation
	// Files and Bytes count what runs and workflows refer to, once.
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
	// Copies is the fewest that any blob has on the servers that answer. A blob is a
	// file, or 8 MiB of one. It is zero while a bucket is in use.
	Copies  int           `json:"copies"`
	Servers []StoreServer `json:"servers"`
}

// StoreServer describes the stored files on one server's disk.
type StoreServer struct {
	Name string `json:"name"`
	// Blobs and Bytes include those that have yet to be collected.
	Blobs int64 `json:"blobs"`
	Bytes int64 `json:"bytes"`
	// Missing counts the blobs that another server has and this one lacks.
	Missing int64 `json:"missing"`
	// Damaged counts the copies that failed a check and that no good one has replaced.
	Damaged int64 `json:"damaged"`
	// FreeBytes is the disk's free space, of which stored files leave ReserveBytes.
	FreeBytes    int64 `json:"free_bytes"`
	ReserveBytes int64 `json:"reserve_bytes"`
	// Error says why nothing is known of the server.
	Error string `json:"error,omitempty"`
}

// StoreCheck is the result of reading every copy of every stored file.
type StoreCheck struct {
	// Copies and Bytes count the good copies that were read.
	Copies int64 `json:"copies"`
	Bytes  int64 `json:"bytes"`
	// Repaired counts the copies that were damaged or missing, and have been replaced.
	Repaired int64 `json:"repaired"`
	// LostBlobs counts the blobs of which no good copy was found. Lost names the
	// owners of the first thousand.
	LostBlobs int64       `json:"lost_blobs"`
	Lost      []LostFiles `json:"lost"`
	// Problems say what could not be read or repaired.
	Problems []string `json:"problems"`
}

// Sound reports whether every file now has all its copies.
func (c StoreCheck) Sound() bool { return c.LostBlobs == 0 && len(c.Problems) == 0 }

// LostFiles names the lost blobs of one attempt or upload.
type LostFiles struct {
	// Blobs are their file names in a server's data folder.
	Blobs []string `json:"blobs"`
	// Users say whose they are, as in "the artifacts of RUN/JOB in tenant default".
	Users []string `json:"users"`
}
