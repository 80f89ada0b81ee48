package report

// Cleaned is the status of an artifact whose repository `clean` deleted something from.
const Cleaned Status = "cleaned"

// RemovalKind says what a Removal is.
type RemovalKind string

// The kinds of removal.
const (
	// RemovedVersion is an artifact's manifest, with all its tags.
	RemovedVersion RemovalKind = "version"
	// RemovedTag is one tag. Its manifest stays.
	RemovedTag RemovalKind = "tag"
	// RemovedRecord is a record of history.
	RemovedRecord RemovalKind = "record"
	// RemovedSignature is a signature, another referrer, or the index that lists them.
	RemovedSignature RemovalKind = "signature"
)

// Removal is one thing that `clean` deleted or, in a dry run, would delete.
type Removal struct {
	Artifact   string      `json:"artifact"`
	Repository string      `json:"repository"`
	Kind       RemovalKind `json:"kind"`
	Digest     string      `json:"digest"`
	Tags       []string    `json:"tags,omitempty"`
	// Revision and LastLive describe a version. LastLive is absent where it is not known.
	Revision string `json:"revision,omitempty"`
	LastLive string `json:"lastLive,omitempty"`
}
