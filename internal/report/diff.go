package report

// Diff is what `diff` found. It holds no secret value.
type Diff struct {
	Changed   bool           `json:"changed"`
	Artifacts []ArtifactDiff `json:"artifacts"`
	// Guards has what `push` would find, beyond the checks. An error among them would refuse it.
	Guards []Finding `json:"guards,omitempty"`
	// Changes has each distinct change once, with removals first.
	Changes []Change `json:"changes"`
}

// ArtifactDiff sums up the changes to one artifact.
type ArtifactDiff struct {
	Name    string `json:"name"`
	Changed bool   `json:"changed"`
	// New says that nothing is published, so that everything is added.
	New     bool   `json:"new,omitempty"`
	Objects Counts `json:"objects"`
	// Files counts every file that differs, whether or not objects stand for it.
	Files Counts `json:"files"`
}

// Counts has the number of objects or files for each Action.
type Counts struct {
	Removed int `json:"removed"`
	Moved   int `json:"moved"`
	Changed int `json:"changed"`
	Added   int `json:"added"`
}

// Action is what happens to an object, a file or a field.
type Action string

// The actions.
const (
	ActionRemoved Action = "removed"
	// ActionMoved means that another path or Kustomization applies the object.
	ActionMoved   Action = "moved"
	ActionChanged Action = "changed"
	ActionAdded   Action = "added"
)

// Change is one change, and everything that it happens to.
type Change struct {
	Action Action `json:"action"`
	// Type is object, file or directory.
	Type string `json:"type"`
	// Kind is that of the objects.
	Kind   string  `json:"kind,omitempty"`
	Fields []Field `json:"fields,omitempty"`
	// Diff has unified hunks for a file, or the lines of an added object.
	Diff     string    `json:"diff,omitempty"`
	Notes    []string  `json:"notes,omitempty"`
	Subjects []Subject `json:"subjects"`
}

// Field is a change within an object.
type Field struct {
	Path   string `json:"path"`
	Action Action `json:"action"`
	// Before and After are YAML. Text of several lines and lists have Diff instead.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	Diff   string `json:"diff,omitempty"`
	// Masked says that the value, or a part of it that changes, is secret and so left out.
	Masked bool `json:"masked,omitempty"`
}

// Subject is an object or a file of one artifact.
type Subject struct {
	Artifact string `json:"artifact"`
	// Path is the file, or the directory that builds the object.
	Path string `json:"path"`
	// Kustomization is NAMESPACE/NAME of the artifact's own object that points at Path.
	Kustomization string `json:"kustomization,omitempty"`
	Namespace     string `json:"namespace,omitempty"`
	Name          string `json:"name,omitempty"`
	// FromPath and FromKustomization are where a moved object was.
	FromPath          string `json:"fromPath,omitempty"`
	FromKustomization string `json:"fromKustomization,omitempty"`
}
