// Package report holds what users are told: findings, each with a place, a problem and a remedy; the catalogue of
// their rules; and the document that `-o json` prints. Stages return findings and errors, and only the command line
// prints them or turns them into exit codes.
//
// The names of rules and of JSON fields are a promise to users: add to them, and never rename or remove one.
package report

// Status is how far an artifact got.
type Status string

// The statuses. A dry run gives the one that a real run would reach.
const (
	// Built means composed, checked and packed, but not published.
	Built  Status = "built"
	Pushed Status = "pushed"
	// Tagged means that a published manifest was kept and a tag moved to it.
	Tagged    Status = "tagged"
	Unchanged Status = "unchanged"
	Failed    Status = "failed"
	Pulled    Status = "pulled"
	// Removed means that the base of a comparison has the artifact, and the config no longer does.
	Removed Status = "removed"
	// Verified means that the artifact has the signature asked for.
	Verified Status = "verified"
	// Resumed means that the hold on a tag was lifted.
	Resumed Status = "resumed"
)

// Report is the outcome of one command, whether or not it failed.
type Report struct {
	// URL, Repository, Tag and Digest are the fields of `flux push artifact`.
	// They are set when flags stand in for a config.
	URL        string `json:"url,omitempty"`
	Repository string `json:"repository,omitempty"`
	Tag        string `json:"tag,omitempty"`
	Digest     string `json:"digest,omitempty"`

	// Truncated marks the shortened copy that fits a CI output.
	Truncated bool `json:"truncated,omitempty"`

	DryRun    bool        `json:"dryRun,omitempty"`
	Artifacts []*Artifact `json:"artifacts"`
	// Diff is set by `diff` alone, unless it failed.
	Diff *Diff `json:"diff,omitempty"`
	// Removals is set by `clean` alone.
	Removals []Removal `json:"cleaned,omitzero"`
	// Pins is set by `lock` alone.
	Pins []Pin `json:"pins,omitempty"`
	// Objects is set by `objects` alone, and Images by `objects --images`.
	Objects []Object `json:"objects,omitzero"`
	Images  []string `json:"images,omitzero"`
	// History is set by `history` alone.
	History  []Move    `json:"history,omitzero"`
	Findings []Finding `json:"findings"`
}

// Artifact is the outcome for one artifact.
type Artifact struct {
	Name       string   `json:"name"`
	Status     Status   `json:"status"`
	Repository string   `json:"repository,omitempty"`
	Tags       []string `json:"tags,omitempty"`
	Digest     string   `json:"digest,omitempty"`
	// PreviousDigest is what the watched tag held before the run.
	PreviousDigest string `json:"previousDigest,omitempty"`
	ContentDigest  string `json:"contentDigest,omitempty"`
	// KeepsContent says that the tags which existed before the run held this content already.
	KeepsContent bool `json:"-"`
	// URL addresses the artifact by digest.
	URL string `json:"url,omitempty"`
	// Pins names the artifacts that its sync includes point at.
	Pins []string `json:"pins,omitempty"`
	// Pinned has the URL of each digest that a promoted artifact pins, directly or not.
	Pinned []string `json:"pinned,omitempty"`
	// Commit is the run's, even where the manifest of an earlier one was kept.
	Commit *Commit `json:"commit,omitempty"`
	// Signed says that the run's signature is on the manifest, and on those in Pinned.
	Signed bool `json:"signed,omitempty"`
	// Held says that a rollback holds the tag. It is set by `history`, `rollback` and `resume`.
	Held bool `json:"held,omitempty"`
	// Repaired has the digests of the blobs that the registry had lost or damaged, and was given again.
	Repaired []string `json:"repaired,omitempty"`
	// Verification is set by `verify` alone.
	Verification *Verification `json:"verification,omitempty"`
	// Rollout is set by `wait` alone.
	Rollout []FluxObject `json:"rollout,omitempty"`
	// Deleted lists what the moved tags lose.
	Deleted []Deleted `json:"deleted,omitempty"`
	// Effects is what Flux would do to the objects that clusters hold, other than update them.
	Effects []Effect  `json:"effects,omitempty"`
	Files   int       `json:"files"`
	Paths   []Path    `json:"paths"`
	Sources []Source  `json:"sources"`
	Ignored []Ignored `json:"ignored,omitempty"`
}

// Commit is what a manifest's annotations of the same names would say.
type Commit struct {
	Source   string `json:"source,omitempty"`
	Revision string `json:"revision"`
	Created  string `json:"created"`
	// Dirty says that what ships differs from the commit.
	Dirty bool `json:"dirty,omitempty"`
}

// Path is a directory that a Flux Kustomization points at.
type Path struct {
	Path string `json:"path"`
	// Kustomization is NAMESPACE/NAME of the artifact's own object that points here.
	Kustomization string `json:"kustomization,omitempty"`
	// Objects is absent when the path was not built.
	Objects *int `json:"objects,omitempty"`
}

// Source is a named source at the revision that was used.
type Source struct {
	Name     string `json:"name"`
	URL      string `json:"url,omitempty"`
	Revision string `json:"revision,omitempty"`
}

// The statuses of a Pin.
const (
	PinAdded     = "added"
	PinMoved     = "moved"
	PinUnchanged = "unchanged"
	PinRemoved   = "removed"
)

// Pin is what `lock` did with one input or, in a dry run, would do.
type Pin struct {
	Source           string `json:"source,omitempty"`
	URL              string `json:"url"`
	Status           string `json:"status"`
	Revision         string `json:"revision,omitempty"`
	PreviousRevision string `json:"previousRevision,omitempty"`
	// InConfig says that the source names its own commit, digest or checksum.
	InConfig bool `json:"inConfig,omitempty"`
}

// Moves reports whether the input gets a pin that it did not have.
func (p Pin) Moves() bool { return p.Status == PinAdded || p.Status == PinMoved }

// Deleted is a path or a Flux Kustomization that vanishes.
type Deleted struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// Ignored counts the files that one ignore rule kept out of an artifact.
type Ignored struct {
	Rule  string `json:"rule"`
	Files int    `json:"files"`
}

// New returns a report whose lists print as [] and not as null.
func New() *Report {
	return &Report{Artifacts: []*Artifact{}, Findings: []Finding{}}
}

// NewArtifact returns an entry that counts as failed until a stage says otherwise.
func NewArtifact(name string) *Artifact {
	return &Artifact{Name: name, Status: Failed, Paths: []Path{}, Sources: []Source{}}
}

// SetFluxFields repeats the one artifact of a run without a config at the top.
func (r *Report) SetFluxFields() {
	if !r.Failed() {
		only := r.Artifacts[0]
		r.URL, r.Repository, r.Tag, r.Digest = only.URL, only.Repository, only.Tags[0], only.Digest
	}
}

// Add records findings about an artifact, or about the whole run when it is "".
func (r *Report) Add(artifact string, findings ...Finding) {
	for _, f := range findings {
		if f.Artifact == "" {
			f.Artifact = artifact
		}
		r.Findings = append(r.Findings, f)
	}
}

// Fail records err, which may be nil or joined, and reports whether there was one.
func (r *Report) Fail(err error) bool {
	r.Add("", Findings(err)...)
	return err != nil
}

// Failed reports whether any finding is an error.
func (r *Report) Failed() bool { return HasErrors(r.Findings) }

// StatusText is an artifact's status for people. A dry run says what it would do.
func (r *Report) StatusText(a *Artifact) string {
	switch {
	case r.DryRun && a.Status == Pushed:
		return "would push"
	case r.DryRun && a.Status == Tagged:
		return "would tag"
	case r.DryRun && a.Status == Cleaned:
		return "would clean"
	case r.DryRun && a.Status == Resumed:
		return "would resume"
	}
	return string(a.Status)
}
