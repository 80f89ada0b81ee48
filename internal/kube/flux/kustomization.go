package flux

import (
	"path"

	"go.yaml.in/yaml/v3"
)

// Kustomization is the spec of a Flux Kustomization, as far as it decides what a cluster holds.
type Kustomization struct {
	BuildSpec `yaml:",inline"`

	Path             string            `yaml:"path"`
	SourceRef        Ref               `yaml:"sourceRef"`
	DependsOn        []Dependency      `yaml:"dependsOn"`
	HealthChecks     []HealthCheck     `yaml:"healthChecks"`
	HealthCheckExprs []HealthCheckExpr `yaml:"healthCheckExprs"`
	PostBuild        PostBuild         `yaml:"postBuild"`
	CommonMetadata   CommonMetadata    `yaml:"commonMetadata"`
	Prune            bool              `yaml:"prune"`
	Force            bool              `yaml:"force"`
	Suspend          bool              `yaml:"suspend"`
	Wait             bool              `yaml:"wait"`
	DeletionPolicy   string            `yaml:"deletionPolicy"`
	KubeConfig       KubeConfig        `yaml:"kubeConfig"`
}

// Dependency is an entry of dependsOn.
type Dependency struct {
	Ref `yaml:",inline"`
	// ReadyExpr takes the place of waiting for the dependency to be Ready.
	ReadyExpr string `yaml:"readyExpr"`
}

// HealthCheck names an object that a Kustomization waits for.
type HealthCheck struct {
	Ref        `yaml:",inline"`
	APIVersion string `yaml:"apiVersion"`
}

// HealthCheckExpr replaces Flux's own notion of health for the objects of a kind.
type HealthCheckExpr struct {
	Kind string `yaml:"kind"`
}

// KubeConfig names the cluster that gets a Kustomization's objects. The zero KubeConfig is the one that Flux runs in.
type KubeConfig struct {
	SecretRef struct {
		Name string `yaml:"name"`
		Key  string `yaml:"key"`
	} `yaml:"secretRef"`
	ConfigMapRef Ref `yaml:"configMapRef"`
}

// String is equal for those that are read from the same place of a namespace.
func (k KubeConfig) String() string {
	return k.SecretRef.Name + ":" + k.SecretRef.Key + ":" + k.ConfigMapRef.Name
}

// ReadKustomization decodes a spec. With an error, it has the fields that are of the right type.
func ReadKustomization(spec *yaml.Node) (Kustomization, error) {
	var k Kustomization
	if spec == nil {
		return k, nil
	}
	err := spec.Decode(&k)
	return k, err
}

// Dir returns the clean form of Path. Flux starts a path at the source's root, and lets none climb above that.
func (k Kustomization) Dir() string { return path.Join(".", path.Clean("/"+k.Path)) }

// BuildSpec is the part of the spec that Flux gives to kustomize. Equal ones build equal objects from a directory.
type BuildSpec struct {
	TargetNamespace         string      `yaml:"targetNamespace"`
	NamePrefix              string      `yaml:"namePrefix"`
	NameSuffix              string      `yaml:"nameSuffix"`
	Patches                 []Patch     `yaml:"patches"`
	Images                  []Image     `yaml:"images"`
	Components              []string    `yaml:"components"`
	IgnoreMissingComponents bool        `yaml:"ignoreMissingComponents"`
	BuildMetadata           []string    `yaml:"buildMetadata"`
	Decryption              *Decryption `yaml:"decryption"`
	// ResourcesOnly is no field of Flux's. It builds only the resources of the path's kustomization, as for a Component
	// that has no base to change.
	ResourcesOnly bool `yaml:"-"`
}

// PostBuild says which variables Flux fills into the built objects.
type PostBuild struct {
	Substitute         map[string]string `yaml:"substitute"`
	SubstituteFrom     []VariableSource  `yaml:"substituteFrom"`
	SubstituteStrategy string            `yaml:"substituteStrategy"`
}

// VariableSource is a ConfigMap or a Secret in the Kustomization's namespace.
type VariableSource struct {
	Kind     string `yaml:"kind"`
	Name     string `yaml:"name"`
	Optional bool   `yaml:"optional"`
}

// Patch is a strategic merge patch or a JSON patch.
type Patch struct {
	Patch  string    `yaml:"patch"`
	Target *Selector `yaml:"target"`
}

// Selector chooses the objects that a Patch applies to.
type Selector struct {
	Group              string `yaml:"group"`
	Version            string `yaml:"version"`
	Kind               string `yaml:"kind"`
	Namespace          string `yaml:"namespace"`
	Name               string `yaml:"name"`
	AnnotationSelector string `yaml:"annotationSelector"`
	LabelSelector      string `yaml:"labelSelector"`
}

// Image changes the name, tag or digest of a container image.
type Image struct {
	Name    string `yaml:"name"`
	NewName string `yaml:"newName"`
	NewTag  string `yaml:"newTag"`
	Digest  string `yaml:"digest"`
}

// CommonMetadata is what Flux adds to the metadata of every object.
type CommonMetadata struct {
	Labels      map[string]string `yaml:"labels"`
	Annotations map[string]string `yaml:"annotations"`
}

// Decryption says that the cluster decrypts SOPS files.
type Decryption struct {
	Provider string `yaml:"provider"`
}
