package config

// These types are the specs of Flux's objects as its CRDs define them. They are
// used only to validate a Spec, so that a misspelt field is an error here and
// not in the cluster. Fields that fluxpack sets itself are left out.

type kustomizationSchema struct {
	Pos
	BuildMetadata           []string          `key:"buildMetadata" enum:"originAnnotations,transformerAnnotations"`
	CommonMetadata          commonMetadata    `key:"commonMetadata"`
	Components              []string          `key:"components"`
	Decryption              decryption        `key:"decryption"`
	DeletionPolicy          string            `key:"deletionPolicy" enum:"MirrorPrune,Delete,WaitForTermination,Orphan"`
	DependsOn               []dependency      `key:"dependsOn"`
	Force                   bool              `key:"force"`
	HealthCheckExprs        []healthCheckExpr `key:"healthCheckExprs"`
	HealthChecks            []healthCheck     `key:"healthChecks"`
	Ignore                  []driftRule       `key:"ignore"`
	IgnoreMissingComponents bool              `key:"ignoreMissingComponents"`
	Images                  []image           `key:"images"`
	Interval                string            `key:"interval" text:"duration"`
	KubeConfig              kubeConfig        `key:"kubeConfig"`
	NamePrefix              string            `key:"namePrefix"`
	NameSuffix              string            `key:"nameSuffix"`
	Patches                 []Patch           `key:"patches"`
	PostBuild               postBuild         `key:"postBuild"`
	Prune                   bool              `key:"prune"`
	RetryInterval           string            `key:"retryInterval" text:"duration"`
	ServiceAccountName      string            `key:"serviceAccountName"`
	Suspend                 bool              `key:"suspend"`
	TargetNamespace         string            `key:"targetNamespace"`
	Timeout                 string            `key:"timeout" text:"duration"`
	Wait                    bool              `key:"wait"`
}

type commonMetadata struct {
	Pos
	Annotations map[string]string `key:"annotations" text:"empty"`
	Labels      map[string]string `key:"labels" text:"empty"`
}

type decryption struct {
	Pos
	Provider           string   `key:"provider" enum:"sops"`
	SecretRef          localRef `key:"secretRef"`
	ServiceAccountName string   `key:"serviceAccountName"`
}

type localRef struct {
	Pos
	Name string `key:"name" required:"true"`
}

type dependency struct {
	Pos
	Name      string `key:"name" required:"true"`
	Namespace string `key:"namespace"`
	ReadyExpr string `key:"readyExpr"`
}

type healthCheckExpr struct {
	Pos
	APIVersion string `key:"apiVersion" required:"true"`
	Kind       string `key:"kind"`
	Current    string `key:"current" required:"true"`
	Failed     string `key:"failed"`
	InProgress string `key:"inProgress"`
}

type healthCheck struct {
	Pos
	APIVersion string `key:"apiVersion"`
	Kind       string `key:"kind" required:"true"`
	Name       string `key:"name" required:"true"`
	Namespace  string `key:"namespace"`
}

type driftRule struct {
	Pos
	Paths  []string `key:"paths" required:"true"`
	Target Selector `key:"target"`
}

type image struct {
	Pos
	Name    string `key:"name" required:"true"`
	NewName string `key:"newName"`
	NewTag  string `key:"newTag"`
	Digest  string `key:"digest"`
}

type kubeConfig struct {
	Pos
	ConfigMapRef localRef     `key:"configMapRef"`
	SecretRef    secretKeyRef `key:"secretRef"`
}

type secretKeyRef struct {
	Pos
	Name string `key:"name" required:"true"`
	Key  string `key:"key"`
}

// Patch is a strategic merge or JSON patch, as kustomize and Flux take it inline.
type Patch struct {
	Pos
	Patch  string    `key:"patch" required:"true"`
	Target *Selector `key:"target"`
}

// Selector chooses the objects that a Patch applies to.
type Selector struct {
	Pos
	Group              string `key:"group" text:"empty"`
	Version            string `key:"version"`
	Kind               string `key:"kind"`
	Name               string `key:"name"`
	Namespace          string `key:"namespace"`
	LabelSelector      string `key:"labelSelector"`
	AnnotationSelector string `key:"annotationSelector"`
}

type postBuild struct {
	Pos
	Substitute         map[string]string `key:"substitute" text:"empty"`
	SubstituteFrom     []variableSource  `key:"substituteFrom"`
	SubstituteStrategy string            `key:"substituteStrategy" enum:"WithVariables,Always"`
}

type variableSource struct {
	Pos
	Kind     string `key:"kind" enum:"Secret,ConfigMap" required:"true"`
	Name     string `key:"name" required:"true"`
	Optional bool   `key:"optional"`
}
