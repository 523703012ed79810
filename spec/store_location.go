package spec

// StoreDisks is the location of stored files that are on the servers' disks.
const StoreDisks = "disks"

// StoreChange says where stored files are to be kept.
type StoreChange struct {
	// Location is StoreDisks, or s3://BUCKET/PREFIX.
	Location string `json:"location"`
	// Endpoint and Region default to those in use for the location, or else to Amazon S3 in us-east-1.
	Endpoint        string `json:"endpoint,omitempty"`
	Region          string `json:"region,omitempty"`
	AccessKeyID     string `json:"access_key_id,omitempty"`
	SecretAccessKey string `json:"secret_access_key,omitempty"`
	SessionToken    string `json:"session_token,omitempty"`
	// TakeOver claims the prefix of the cluster that this one was restored or recovered from.
	TakeOver bool `json:"take_over,omitempty"`
	// Abandon gives up the files in any other bucket, in place of moving them.
	Abandon bool `json:"abandon,omitempty"`
}

// StorePlace is the servers' disks, or a prefix in a bucket.
type StorePlace struct {
	// Location is StoreDisks, or s3://BUCKET/PREFIX.
	Location string `json:"location"`
	Endpoint string `json:"endpoint,omitempty"`
	Region   string `json:"region,omitempty"`
}

// StoreLocation says where stored files are.
type StoreLocation struct {
	// StorePlace takes the new files.
	StorePlace
	// Move is set while older files are still elsewhere.
	Move *StoreMove `json:"move,omitempty"`
	// LeftBehind counts the blobs of which the last move found no good copy.
	LeftBehind int `json:"left_behind,omitempty"`
	// Problem is what keeps the leader from reaching the bucket, sweeping it or moving files.
	Problem string `json:"problem,omitempty"`
}

// StoreMove is the progress of a move. TotalBytes is zero until the files have been listed.
type StoreMove struct {
	From       []StorePlace `json:"from"`
	Bytes      int64        `json:"bytes"`
	TotalBytes int64        `json:"total_bytes"`
}
