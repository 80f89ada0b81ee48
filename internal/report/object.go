package report

import "encoding/json"

// Object is one object that a cluster would hold, with its secret values masked.
type Object struct {
	// Artifact holds the object's file, and may be another than the one that holds its Kustomization.
	Artifact string `json:"artifact"`
	// Owner is KIND/NAMESPACE/NAME of what applies it, and Path is the directory that this builds.
	Owner string `json:"owner"`
	Path  string `json:"path"`
	// Place is where the object is declared.
	Place
	Object json.RawMessage `json:"object"`
	// YAML is Object as a YAML document.
	YAML string `json:"-"`
}
