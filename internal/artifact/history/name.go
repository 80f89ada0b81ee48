package history

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
)

// Name is the tag under which a record is stored, as in history-000042-push-1a2b3c4d-latest. It says enough to order
// the records of a tag and to tell whether that is held, so neither takes more than the list of tags.
type Name struct {
	// Sequence is one more than the highest that the writer saw. Runs that overlap can choose the same.
	Sequence int
	Action   Action
	// Hash starts the record's own digest, so that no record overwrites another.
	Hash string
	// Key is KeyOf the tag that moved.
	Key string
}

var nameRE = regexp.MustCompile(`^history-([0-9]{6,9})-([a-z]+)-([0-9a-f]{8})-(.+)$`)

// ParseName reports false for a tag that is not a record's.
func ParseName(tag string) (Name, bool) {
	m := nameRE.FindStringSubmatch(tag)
	if m == nil {
		return Name{}, false
	}
	sequence, _ := strconv.Atoi(m[1]) // at most nine digits
	name := Name{Sequence: sequence, Action: Action(m[2]), Hash: m[3], Key: m[4]}
	return name, name.String() == tag
}

// IsTag reports whether tag is that of a record.
func IsTag(tag string) bool {
	_, is := ParseName(tag)
	return is
}

func (n Name) String() string {
	return fmt.Sprintf("history-%06d-%s-%s-%s", n.Sequence, n.Action, n.Hash, n.Key)
}

// maxKey leaves room for the rest of a name in the 128 characters of a tag.
const maxKey = 90

// KeyOf returns tag itself, or its start in lower case and a hash. The second is for a tag that is too long to be part
// of a name, and for one with capitals, since Gitea lists tags in lower case.
func KeyOf(tag string) string {
	lower := strings.ToLower(tag)
	if len(tag) <= maxKey && tag == lower {
		return tag
	}
	hash := hexOf(ociref.DigestOf([]byte(tag)))[:16]
	return lower[:min(len(lower), maxKey-len(hash)-1)] + "-" + hash
}

func hexOf(digest string) string { return strings.TrimPrefix(digest, "sha256:") }
