package render

import (
	"bytes"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Append adds objects at the end of a manifest, so that whatever applies the file applies them too, and no line moves.
func Append(files *tree.Tree, name string, objects []*yaml.Node, parser *yamldoc.Parser) (*tree.Tree, error) {
	f, found := files.File(name)
	if !found || sops.IsEncrypted(parser, f.Data) {
		return nil, report.Errorf(report.RuleRender, report.Place{},
			"cannot add the cluster's source to %s, which is encrypted or does not ship", name).
			Fix("add the OCIRepository of `fluxpack render sync` to the cluster's manifests")
	}
	added, err := stream(objects...)
	if err != nil {
		return nil, err
	}
	if !bytes.HasSuffix(f.Data, []byte("\n")) {
		added = append([]byte("\n"), added...)
	}
	f.Data = slices.Concat(f.Data, added)
	return files.With(f)
}
