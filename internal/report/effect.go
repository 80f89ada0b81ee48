package report

// EffectKind is what Flux would do to an object that a cluster holds.
type EffectKind string

// The kinds of effect.
const (
	EffectDelete EffectKind = "delete"
	// EffectOrphan means that the object keeps running, with no owner.
	EffectOrphan EffectKind = "orphan"
	// EffectRecreate means that the object is deleted, and created again.
	EffectRecreate EffectKind = "recreate"
	// EffectFail means that the API server refuses the update, since a field is immutable.
	EffectFail EffectKind = "fail"
)

// Effect is what a new version does to one object.
type Effect struct {
	Effect EffectKind `json:"effect"`
	// Object is KIND/NAMESPACE/NAME, or KIND/NAME where there is no namespace.
	Object string `json:"object"`
	Reason string `json:"reason"`
	// Rehashed marks a generated object whose place one with another hash takes.
	Rehashed bool `json:"rehashed,omitempty"`
	// Cluster is the path that holds the cluster's objects, where the artifact describes several.
	Cluster string `json:"cluster,omitempty"`
}
