package record

import "slices"

// Storage says where stored files are. Its zero value is the servers' disks.
type Storage struct {
	// Place takes the new files.
	Place Place `msgpack:"place"`
	// Sources are the places whose files have yet to be copied to Place.
	Sources []Place `msgpack:"sources,omitempty"`
	// Serial changes whenever a move begins, and Move is how far that one is.
	Serial uint64 `msgpack:"serial"`
	Move   Move   `msgpack:"move"`
}

// Place is a prefix in a bucket or, as the zero value, the servers' disks.
type Place struct {
	URL        string `msgpack:"url,omitempty"`
	Endpoint   string `msgpack:"endpoint,omitempty"`
	Region     string `msgpack:"region,omitempty"`
	SealedKeys []byte `msgpack:"sealed_keys,omitempty"`
	// Cluster is the id that the prefix was marked with. After a restore or a
	// recovery it is the old cluster's.
	Cluster string `msgpack:"cluster,omitempty"`
}

// Move is the progress of copying the sources' blobs, in order of key.
type Move struct {
	// After is the key up to which the blobs are copied.
	After      string `msgpack:"after,omitempty"`
	Bytes      int64  `msgpack:"bytes,omitempty"`
	TotalBytes int64  `msgpack:"total_bytes,omitempty"`
	// Damaged counts the blobs of which no source had a good copy.
	Damaged int `msgpack:"damaged,omitempty"`
}

// IsDisks reports whether the place is the servers' disks.
func (p Place) IsDisks() bool { return p.URL == "" }

// Is reports whether two name the same place, whatever their keys.
func (p Place) Is(other Place) bool { return p.URL == other.URL && p.Endpoint == other.Endpoint }

// Places lists where a file may be, the likeliest first.
func (s Storage) Places() []Place { return append([]Place{s.Place}, s.Sources...) }

// UsesDisks reports whether any file may be on the servers' disks alone.
func (s Storage) UsesDisks() bool {
	return s.Place.IsDisks() || slices.ContainsFunc(s.Sources, Place.IsDisks)
}
