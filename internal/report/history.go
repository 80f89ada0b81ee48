package report

// Move is one entry of `history`.
type Move struct {
	Artifact string `json:"artifact"`
	Tag      string `json:"tag"`
	Digest   string `json:"digest"`
	// PreviousDigest is "" where the move created the tag.
	PreviousDigest string `json:"previousDigest"`
	// Time is in RFC 3339.
	Time     string `json:"time"`
	Revision string `json:"revision"`
	// Action is push, promote, rollback or resume.
	Action string `json:"action"`
	Actor  string `json:"actor"`
	Run    string `json:"run"`
}
