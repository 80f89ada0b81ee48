package flux

import (
	"cmp"
	"crypto/sha256"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube"
)

// IsHelmRelease reports whether an object is one.
func IsHelmRelease(h kube.Header) bool { return h.Is(HelmGroup, KindHelmRelease) }

// HelmRelease is the spec of one, as far as it decides what a cluster holds. Its inline values stay YAML.
type HelmRelease struct {
	Chart struct {
		// Kind is "OCIRepository" where Spec is that of an OCIRepository, and not a ChartSpec.
		Kind string    `yaml:"kind"`
		Spec ChartSpec `yaml:"spec"`
	} `yaml:"chart"`
	ChartRef           Ref            `yaml:"chartRef"`
	ReleaseName        string         `yaml:"releaseName"`
	TargetNamespace    string         `yaml:"targetNamespace"`
	StorageNamespace   string         `yaml:"storageNamespace"`
	ValuesFrom         []ValuesSource `yaml:"valuesFrom"`
	PostRenderers      []PostRenderer `yaml:"postRenderers"`
	PostRenderStrategy string         `yaml:"postRenderStrategy"`
	CommonMetadata     CommonMetadata `yaml:"commonMetadata"`
	Install            HelmAction     `yaml:"install"`
	Upgrade            HelmAction     `yaml:"upgrade"`
	Rollback           HelmAction     `yaml:"rollback"`
	Uninstall          HelmAction     `yaml:"uninstall"`
	Suspend            bool           `yaml:"suspend"`
	KubeConfig         KubeConfig     `yaml:"kubeConfig"`
}

// ChartSpec chooses a chart in a source. It is the spec of a HelmChart.
type ChartSpec struct {
	// Chart is a name in a Helm repository, and a path in any other source.
	Chart                    string   `yaml:"chart"`
	Version                  string   `yaml:"version"`
	SourceRef                Ref      `yaml:"sourceRef"`
	ReconcileStrategy        string   `yaml:"reconcileStrategy"`
	ValuesFiles              []string `yaml:"valuesFiles"`
	IgnoreMissingValuesFiles bool     `yaml:"ignoreMissingValuesFiles"`
}

// ValuesSource is a key of a ConfigMap or a Secret in the HelmRelease's namespace.
type ValuesSource struct {
	VariableSource `yaml:",inline"`

	ValuesKey  string `yaml:"valuesKey"`
	TargetPath string `yaml:"targetPath"`
	Literal    bool   `yaml:"literal"`
}

// Key returns the key that is read.
func (v ValuesSource) Key() string { return cmp.Or(v.ValuesKey, "values.yaml") }

// PostRenderer changes the objects that a chart yields.
type PostRenderer struct {
	Kustomize struct {
		Patches []Patch `yaml:"patches"`
		Images  []Image `yaml:"images"`
	} `yaml:"kustomize"`
}

// HelmAction has the settings of an install, an upgrade, a rollback or an uninstall.
type HelmAction struct {
	CRDs                    string `yaml:"crds"`
	SkipCRDs                bool   `yaml:"skipCRDs"`
	DisableHooks            bool   `yaml:"disableHooks"`
	DisableSchemaValidation bool   `yaml:"disableSchemaValidation"`
	Force                   bool   `yaml:"force"`
	ChartNameChangeStrategy string `yaml:"chartNameChangeStrategy"`
	// ServerSideApply is true or false for an install, and enabled, disabled or auto for an upgrade.
	ServerSideApply string `yaml:"serverSideApply"`
}

// AppliesServerSide reports whether Flux 2.minor would use server-side apply to install the release, or to upgrade it
// afterwards. Zero is the newest.
func (r HelmRelease) AppliesServerSide(minor int) bool {
	const firstWithHelm4 = 8
	if minor != 0 && minor < firstWithHelm4 {
		return false
	}
	return r.Install.ServerSideApply != "false" || r.Upgrade.ServerSideApply == "enabled"
}

// ReadHelmRelease decodes a spec. With an error, it has the fields that are of the right type.
func ReadHelmRelease(spec *yaml.Node) (HelmRelease, error) {
	var r HelmRelease
	if spec == nil {
		return r, nil
	}
	err := spec.Decode(&r)
	return r, err
}

// Installation is where Helm keeps a release. Flux uninstalls the release when any of it changes.
type Installation struct {
	Name, Namespace, StorageNamespace string
}

// Installation returns that of the HelmRelease with this spec and that identity.
func (r HelmRelease) Installation(id Ref) Installation {
	const longest, kept, hashBytes = 53, 40, 6
	name := r.ReleaseName
	if name == "" {
		name = id.Name
		if r.TargetNamespace != "" {
			name = r.TargetNamespace + "-" + name
		}
	}
	if len(name) > longest {
		sum := sha256.Sum256([]byte(name))
		name = fmt.Sprintf("%s-%x", name[:kept], sum[:hashBytes])
	}
	return Installation{name, cmp.Or(r.TargetNamespace, id.Namespace), cmp.Or(r.StorageNamespace, id.Namespace)}
}
