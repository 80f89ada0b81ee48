package pipeline

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/davecgh/go-spew/spew"

	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/report"
)

// verdict is what a report needs of a check. It holds no object, and so no secret.
type verdict struct {
	Paths    []report.Path
	Findings keptFindings
}

// keptFindings are findings as the cache stores them: with the former rule, which a report leaves out and a skip needs.
type keptFindings []report.Finding

type keptFinding struct {
	Finding  report.Finding
	Formerly report.Rule
}

// MarshalJSON implements json.Marshaler.
func (k keptFindings) MarshalJSON() ([]byte, error) {
	var stored []keptFinding
	for _, f := range k {
		stored = append(stored, keptFinding{f, f.Formerly})
	}
	return json.Marshal(stored)
}

// UnmarshalJSON implements json.Unmarshaler.
func (k *keptFindings) UnmarshalJSON(data []byte) error {
	var stored []keptFinding
	err := json.Unmarshal(data, &stored)
	for _, s := range stored {
		s.Finding.Formerly = s.Formerly
		*k = append(*k, s.Finding)
	}
	return err
}

// deepDump prints every field by its value, so a field that is added later cannot be missed.
var deepDump = spew.ConfigState{DisableMethods: true, DisablePointerAddresses: true, DisableCapacities: true, SortKeys: true, SpewKeys: true}

// verdictKey is a digest of the program and of all that check.Run is given. It
// is "" when the verdict must not be kept: the program is unknown, or the check
// decrypts, so that the keys have a say.
func verdictKey(program string, spec config.Artifact, composed *compose.Result, keys *sops.Keys) string {
	// A path that a cluster include has not followed is held against files that do not ship, and so are not in the key.
	mayBeUnfollowed := composed.Supplier != nil && (len(composed.Vendored) > 0 || spec.Has("paths"))
	if program == "" || mayBeUnfollowed {
		return ""
	}
	sum := sha256.New()
	w := bufio.NewWriter(sum)
	for f := range composed.Files.Files() {
		if keys != nil && sops.IsEncrypted(composed.Parser, f.Data) {
			return ""
		}
		fmt.Fprintf(w, "%q %q %q %t %d\n", f.Path, f.Origin.Source, f.Origin.Path, f.Executable, len(f.Data))
		_, _ = w.Write(f.Data) // a hash takes all
	}
	for dir := range composed.Files.Dirs() {
		fmt.Fprintf(w, "%q/\n", dir)
	}
	for _, f := range composed.Given {
		fmt.Fprintf(w, "given %q %q %x\n", f.Place.Source, f.Place.File, f.Digest)
	}
	if composed.Charts != nil {
		for f := range composed.Charts.Files() {
			fmt.Fprintf(w, "chart %q %x\n", f.Path, sha256.Sum256(f.Data))
		}
	}
	rest := *composed
	// Of the parser, only its limits have a say. The rest of it is what the run has parsed so far.
	rest.Files, rest.Given, rest.Charts, rest.Supplier, rest.Parser = nil, nil, nil, nil, nil
	// A key may also open a SOPS file that another file holds, as the base64 in a Secret's data does.
	deepDump.Fdump(w, program, spec, rest, composed.Parser.Limits().String(), keys.Public())
	_ = w.Flush()
	return fmt.Sprintf("verdict %x", sum.Sum(nil))
}

// withPins returns the key of an artifact's verdict, given that of its own content. What it pins may supply variables.
func withPins(own string, targets []*pinTarget) string {
	keys := []string{own}
	for _, target := range targets {
		keys = append(keys, target.key)
	}
	return joinKeys("verdict", keys)
}

// fleetKey is a digest of all that check.Fleet is given.
func fleetKey(checked []*checkedArtifact, partial bool) string {
	keys := []string{strconv.FormatBool(partial)}
	for _, a := range checked {
		keys = append(keys, a.key)
	}
	return joinKeys("fleet", keys)
}

// joinKeys returns "" if one of keys is.
func joinKeys(kind string, keys []string) string {
	if slices.Contains(keys, "") {
		return ""
	}
	return fmt.Sprintf("%s %x", kind, sha256.Sum256([]byte(strings.Join(keys, "\n"))))
}
