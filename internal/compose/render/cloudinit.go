package render

import (
	"bytes"
	"cmp"
	_ "embed" // for the script
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/report"
)

// userDataLimit is the size that user data stays under. EC2 takes 16,384 bytes.
const userDataLimit = 16000

// Directories of the machine. The script reads Secrets from the second, which is in memory.
const (
	bootDir    = "/var/lib/flux-bootstrap"
	secretsDir = "/run/flux-bootstrap"
)

//go:embed cloudinit.sh
var bootScript string

// UserData returns a cloud-config that starts Flux from a bootstrap's objects on the machine's own cluster.
// The same objects give the same bytes. Of the user's text, only valid Kubernetes names stand outside base64.
func (objects Objects) UserData() (string, []report.Finding, error) {
	kept, warnings, err := objects.minimal()
	if err != nil {
		return "", nil, err
	}
	install, sync, err := kept.Stages()
	if err != nil {
		return "", nil, err
	}
	hasSource := slices.ContainsFunc(sync, func(o builder.Object) bool { return IsSource(o.Kind) })
	if !hasSource || !slices.ContainsFunc(sync, func(o builder.Object) bool { return o.Kind == flux.KindKustomization }) {
		return "", nil, invalidf("the bootstrap lacks the source or the Kustomization with which Flux would install the rest of itself").
			Fix("remove the patch that deletes it")
	}
	secrets := kept.neededSecrets()
	script, errScript := scriptFor(install, secrets)
	installYAML, errInstall := install.YAML()
	syncYAML, errSync := sync.YAML()
	if err := errors.Join(errScript, errInstall, errSync); err != nil {
		return "", nil, err
	}

	body, err := document(mapping(
		// As a later part of multi-part user data, this adds to the files and commands of the earlier ones.
		field{"merge_how", sequence(merger("list", "append"), merger("dict", "no_replace", "recurse_list"))},
		field{"write_files", sequence(
			bootFile("bootstrap.sh", []byte(script)), bootFile("install.yaml", installYAML), bootFile("sync.yaml", syncYAML),
		)},
		field{"runcmd", sequence(words("sh", bootDir+"/bootstrap.sh"))},
	))
	if err != nil {
		return "", nil, err
	}
	userData := userDataHeader(secrets) + string(body)
	if len(userData) >= userDataLimit {
		return "", nil, invalidf("the user data would be %d bytes, and must stay under %d; the largest object that is no CRD is %s",
			len(userData), userDataLimit, kept.largest()).
			Fix("move what Flux does not need for its first sync out of its directory and its patches")
	}
	return userData, warnings, nil
}

func userDataHeader(secrets []string) string {
	header := `#cloud-config
# Starts source-controller and kustomize-controller on this machine's cluster.
# They install the rest of Flux from its source, which must hold Flux's manifests.
`
	if len(secrets) == 0 {
		return header
	}
	return header + fmt.Sprintf(`#
# Flux needs these Secrets, which user data must not hold: %s.
# Have an earlier command write their manifests to %s/,
# or apply them later. "fluxpack render secret" prints those of a source.
`, strings.Join(secrets, ", "), secretsDir)
}

// scriptFor fills in the script's settings. Each is a valid Kubernetes name, and so means nothing to a shell.
func scriptFor(install Objects, secrets []string) (string, error) {
	var namespace string
	var crds []string
	for _, o := range install {
		switch {
		case o.Kind == "Deployment" && o.Name == kustomizeController:
			namespace = o.Namespace
		case o.Kind == "CustomResourceDefinition" && installNameRE().MatchString(o.Name):
			crds = append(crds, o.Name)
		}
	}
	if !installLabelRE().MatchString(namespace) {
		return "", invalidf("the bootstrap has no %s in a valid namespace", kustomizeController).
			Fix("add it to the components, and let no patch rename it")
	}
	settings := strings.NewReplacer("@NAMESPACE@", namespace, "@CRDS@", strings.Join(crds, " "), "@SECRETS@", strings.Join(secrets, " "))
	return settings.Replace(bootScript), nil
}

// bootFile returns an entry of write_files. The compressor is pinned, since other user data makes Terraform replace the machine.
func bootFile(name string, content []byte) *yaml.Node {
	var packed bytes.Buffer
	// The level is valid, and a buffer takes every write.
	zw, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	zw.ModTime = time.Unix(0, 0)
	_, _ = zw.Write(content)
	_ = zw.Close()
	return mapping(
		field{"path", text(bootDir + "/" + name)},
		field{"permissions", text("0600")},
		field{"encoding", text("gz+b64")},
		field{"content", text(base64.StdEncoding.EncodeToString(packed.Bytes()))},
	)
}

func merger(name string, settings ...string) *yaml.Node {
	return mapping(field{"name", text(name)}, field{"settings", words(settings...)})
}

// words returns a list of strings on one line.
func words(items ...string) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, item := range items {
		list.Content = append(list.Content, text(item))
	}
	return list
}

// largest names the longest of the objects that are no CRDs, of which there must be one.
func (objects Objects) largest() string {
	type sized struct {
		name string
		size int
	}
	var all []sized
	for _, o := range objects {
		if data, err := stream(o.Node); err == nil && o.Kind != "CustomResourceDefinition" {
			all = append(all, sized{o.Kind + " " + o.Name, len(data)})
		}
	}
	return slices.MaxFunc(all, func(a, b sized) int { return cmp.Compare(a.size, b.size) }).name
}
