package push

import (
	"cmp"
	"context"
	"path"
	"regexp"

	"github.com/fluxpack/fluxpack/internal/artifact"
	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/batch"
	"github.com/fluxpack/fluxpack/internal/oci/dag"
	"github.com/fluxpack/fluxpack/internal/oci/layout"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// CopyRequest asks for an artifact to be copied byte for byte, together with its
// signatures and the artifacts that it pins.
type CopyRequest struct {
	From artifact.Store
	To   artifact.Address
	// Client reaches To, if that is a registry.
	Client *registry.Client
	// DryRun reads manifests and writes nothing.
	DryRun bool
}

// copied is one artifact of a copy.
type copied struct {
	*artifact.Node
	// content is the artifact's manifest with all that travels with it.
	content *dag.Node
	entry   *report.Artifact
	// statusUnattached is the status of a copy to a registry that refuses all the attachments that it lacks.
	statusUnattached report.Status
}

// Copy reports the root first, and then what it pins. The root's tag moves last,
// and what the destination already has is not written again.
func Copy(ctx context.Context, req CopyRequest) *report.Report {
	rep := report.New()
	rep.DryRun = req.DryRun
	root, err := req.From.Root(ctx)
	if rep.Fail(err) {
		return rep
	}
	graph, err := artifact.Walk(ctx, req.From, root)
	if rep.Fail(err) {
		return rep
	}
	all := make([]*copied, len(graph))
	for i, n := range graph {
		entry := report.NewArtifact(n.Name)
		entry.Digest, entry.ContentDigest = n.Digest, n.Annotations[pack.ContentAnnotation]
		for _, dir := range pack.PathsOf(n.Annotations) {
			entry.Paths = append(entry.Paths, report.Path{Path: dir})
		}
		all[i] = &copied{Node: n, entry: entry}
		rep.Artifacts = append(rep.Artifacts, entry)
	}
	err = batch.Run(ctx, all, func(c *copied) string { return c.Ref.Host }, func(c *copied) (err error) {
		c.content, err = dag.Load(ctx, req.From, c.Ref.Repository, c.Manifest)
		return err
	})
	if rep.Fail(err) {
		return rep
	}
	if req.To.IsLayout() {
		rep.Fail(copyToLayout(ctx, req, all))
		return rep
	}
	plans, err := copyToRegistry(ctx, req, all)
	if rep.Fail(err) {
		return rep
	}
	for i, p := range plans {
		all[i].entry.Status, all[i].entry.PreviousDigest = p.Status, p.PreviousDigest
		all[i].entry.KeepsContent = p.KeepsContent()
		rep.Add(p.Name, p.Warnings...)
	}
	return rep
}

func copyToLayout(ctx context.Context, req CopyRequest, all []*copied) error {
	items, err := layoutItems(req.To, all)
	if err != nil {
		return err
	}
	write := layout.Write
	if req.DryRun {
		write = layout.Preview
	}
	changes, err := write(ctx, req.To.Dir, items)
	if err != nil {
		return err
	}
	for i, change := range changes {
		all[i].entry.Status = statusOf(change.Added, change.Previous != all[i].Digest)
		all[i].entry.PreviousDigest, all[i].entry.KeepsContent = change.Previous, change.Previous == all[i].Digest
	}
	return nil
}

// layoutNameRE is the OCI grammar of a name in a layout.
var layoutNameRE = regexp.MustCompile(`^[A-Za-z0-9]+(([-._:@+/]|--)[A-Za-z0-9]+)*$`)

// layoutItems gives each artifact its name in the layout.
func layoutItems(to artifact.Address, all []*copied) ([]layout.Item, error) {
	if to.Name != "" && (!layoutNameRE.MatchString(to.Name) || artifact.IsInternalTag(to.Name)) {
		return nil, report.Errorf(report.RuleUsage, report.Place{}, "%q cannot name an artifact in a layout", to.Name).
			Fix("use letters and digits, joined by '-', '.' or '_'")
	}
	items := make([]layout.Item, len(all))
	claimed := map[string]string{}
	for i, c := range all {
		isRoot := i == 0
		name := artifact.PinnedName(c.Pin)
		if isRoot {
			name = cmp.Or(to.Name, c.Ref.Tag, path.Base(c.Name))
		}
		if other := claimed[name]; other != "" && other != c.Digest {
			return nil, copyErrorf("%s would have to name both %s and the pinned %s", name, other, c.Pin.URL()).
				Fix("give the artifacts repositories with different paths")
		}
		claimed[name] = c.Digest
		c.entry.URL = artifact.Address{Dir: to.Dir, Name: name}.String()
		check := func(held layout.Entry) error {
			// Many repositories have a tag such as v1, so a name that the user did not choose must not replace another's.
			if isRoot && to.Name == "" && held.Digest != "" && held.Origin().Path != c.Ref.Path {
				return copyErrorf("in the layout %s, %q names an artifact from elsewhere", to.Dir, name).
					Fix("choose a name, or replace that one on purpose, with %s:NAME", to)
			}
			return c.checkInternalTag(c.entry.URL, name, held.Digest)
		}
		items[i] = layout.Item{Name: name, Node: c.content, Origin: c.Ref, Pinned: !isRoot, Check: check}
	}
	return items, nil
}

// checkInternalTag refuses to move a content tag or a signature tag, and to create one for an
// artifact that it does not belong to. held is the digest that the tag holds at address, or "".
func (c *copied) checkInternalTag(address, tag, held string) error {
	const remedy = "give the destination another tag"
	kind := "a content tag, which must never move"
	if !ociref.IsContentTag(tag) {
		kind = "a tag for signatures, which must not be lost"
	}
	switch {
	case !artifact.IsInternalTag(tag), held == c.Digest:
		return nil
	case held != "":
		return copyErrorf("%s holds %s, and is %s", address, held, kind).Fix(remedy)
	case tag != c.Ref.Tag && tag != c.Annotations[pack.ContentTagAnnotation]:
		return copyErrorf("%s is not this artifact's, and has the form of %s", address, kind).Fix(remedy)
	}
	return nil
}

func copyErrorf(format string, args ...any) *report.Error {
	return report.Errorf(report.RuleCopy, report.Place{}, format, args...)
}
