package report

// Diff is what `diff` found. It holds no secret value.
type Diff struct {
	Changed   bool           `json:"changed"`
	Artifacts []ArtifactDiff `json:"artifacts"`
	// Guards has what `push` would find, beyond the checks. An error among them would refuse it.
	Guards []Finding `json:"guards,omitempty"`
	// Sources has the sources and remote bases that move, and Upgrades the new versions of Flux.
	Sources  []SourceMove `json:"sources,omitempty"`
	Upgrades []Upgrade    `json:"upgrades,omitempty"`
	// Charts has the charts that move.
	Charts []ChartMove `json:"charts,omitempty"`
	// Unrendered has NAMESPACE/NAME of each HelmRelease that may differ, and whose objects are not known on both sides.
	Unrendered []string `json:"unrendered,omitempty"`
	// Changes has each distinct change once, with removals first.
	Changes []Change `json:"changes"`
}

// SourceMove is a source that the two sides read at different revisions.
type SourceMove struct {
	Name      string   `json:"name"`
	From      string   `json:"from"`
	To        string   `json:"to"`
	Artifacts []string `json:"artifacts"`
}

// ChartMove is a chart that some HelmReleases get in another version.
type ChartMove struct {
	Name string `json:"name"`
	From string `json:"from"`
	To   string `json:"to"`
	// Releases has NAMESPACE/NAME of each.
	Releases  []string `json:"releases"`
	Artifacts []string `json:"artifacts"`
	// Folded has the objects whose version labels or checksums change. Changes leaves those fields out.
	Folded []string `json:"folded,omitempty"`
	// Restarted has those of them that replace their pods for it.
	Restarted []string `json:"restarted,omitempty"`
}

// Upgrade sums up the changes that come with another release of Flux.
type Upgrade struct {
	From      string   `json:"from"`
	To        string   `json:"to"`
	Artifacts []string `json:"artifacts"`
	// Objects counts those of Flux that change.
	Objects int `json:"objects"`
	// Images has each controller with its two tags, and Unserved each KIND VERSION that the new CRDs no longer serve.
	Images   []string `json:"images,omitempty"`
	Unserved []string `json:"unserved,omitempty"`
}

// ArtifactDiff sums up the changes to one artifact.
type ArtifactDiff struct {
	Name    string `json:"name"`
	Changed bool   `json:"changed"`
	// New says that nothing is published, so that everything is added.
	New     bool   `json:"new,omitempty"`
	Objects Counts `json:"objects"`
	// Pinned counts the objects of the artifacts that it pins, as it applies them.
	Pinned Counts `json:"pinned,omitzero"`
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
	// Stays says that Flux keeps the removed objects, with no owner.
	Stays bool `json:"stays,omitempty"`
	// Upgrade says that an entry of the diff's Upgrades sums up these fields.
	Upgrade bool `json:"upgrade,omitempty"`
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
	// PinnedBy is the artifact that pins Artifact, for a change that only shows through that pin.
	PinnedBy string `json:"pinnedBy,omitempty"`
	// Path is the file, or the directory that builds the object.
	Path string `json:"path"`
	// Kustomization is NAMESPACE/NAME of the artifact's own object that points at Path.
	Kustomization string `json:"kustomization,omitempty"`
	// OwnerKind is the kind of that object, unless it is a Flux Kustomization.
	OwnerKind string `json:"ownerKind,omitempty"`
	// Cluster is the path that holds the cluster's objects, where clusters build Path differently.
	Cluster   string `json:"cluster,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	// FromPath and FromKustomization are where a moved object was.
	FromPath          string `json:"fromPath,omitempty"`
	FromKustomization string `json:"fromKustomization,omitempty"`
}
