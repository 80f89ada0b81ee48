package layout

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"slices"
)

// orphans returns the paths of the blobs that the replaced manifests refer to and
// the kept ones do not. When a kept manifest cannot be read, any blob may be in
// use, and there are none.
func orphans(dir fs.FS, replaced, kept []string) []string {
	if len(replaced) == 0 {
		return nil
	}
	inUse, complete := reachable(dir, kept)
	if !complete {
		return nil
	}
	candidates, _ := reachable(dir, replaced)
	var paths []string
	for _, digest := range slices.Sorted(maps.Keys(candidates)) {
		if !inUse[digest] && digestRE.MatchString(digest) {
			paths = append(paths, blobPath(digest))
		}
	}
	return paths
}

// reachable returns the digests of manifests and of everything they refer to.
func reachable(dir fs.FS, manifests []string) (digests map[string]bool, complete bool) {
	digests, complete = map[string]bool{}, true
	visited := map[string]bool{}
	for queue := slices.Clone(manifests); len(queue) > 0; queue = queue[1:] {
		digest := queue[0]
		if visited[digest] {
			continue
		}
		visited[digest], digests[digest] = true, true

		data, err := fs.ReadFile(dir, blobPath(digest))
		if errors.Is(err, fs.ErrNotExist) {
			continue // a layout may leave out blobs, such as an image's other platforms
		}
		var refs struct {
			Manifests []Entry `json:"manifests"`
			Subject   *Entry  `json:"subject"`
			Config    Entry   `json:"config"`
			Layers    []Entry `json:"layers"`
			Blobs     []Entry `json:"blobs"`
		}
		if err != nil || json.Unmarshal(data, &refs) != nil {
			complete = false
			continue
		}
		for _, blob := range slices.Concat(refs.Layers, refs.Blobs, []Entry{refs.Config}) {
			digests[blob.Digest] = true
		}
		for _, child := range refs.Manifests {
			queue = append(queue, child.Digest)
		}
		if refs.Subject != nil {
			queue = append(queue, refs.Subject.Digest)
		}
	}
	return digests, complete
}
