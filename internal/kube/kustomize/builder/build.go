// Package builder builds one path of a Tree as kustomize-controller does. It
// works in memory: it reaches no network and starts no program.
//
// A build first walks the kustomizations itself, because kustomize's loader
// fetches remote references behind the back of any file system. Only then does
// kustomize run.
package builder

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

var (
	// ErrRemote means that nothing was built, as something reachable is remote.
	ErrRemote = errors.New("the build needs a remote reference")
	// ErrEncrypted means that only a holder of the SOPS key can build the path.
	ErrEncrypted = errors.New("the build needs a decryption key")
)

// Object is one object that Flux would apply.
type Object struct {
	APIVersion, Kind, Namespace, Name string
	// Node is the object after the build, before decryption and substitution.
	Node *kyaml.RNode
	// File and Line are where the tree declares the object, or its generator.
	File string
	Line int
}

// Error is a reason why Flux would fail to build a path. It never holds a value
// of an object, a patch or a generator.
type Error struct {
	// File is a path in the tree, or "" when the fault is in the Flux spec.
	File string
	// Line is 0 when the fault is not on one line.
	Line            int
	Message, Remedy string
	// Limit is the refusal that Message words, if this is one.
	Limit error
}

func (e *Error) Unwrap() error { return e.Limit }

func (e *Error) Error() string {
	return place{e.File, e.Line}.String() + ": " + e.Message
}

// place is where a person would make an edit. The zero place is the Flux spec.
type place struct {
	file string
	line int
}

func (p place) String() string {
	switch {
	case p.file == "":
		return "the Flux Kustomization"
	case p.line == 0:
		return p.file
	}
	return fmt.Sprintf("%s:%d", p.file, p.line)
}

func (p place) fault(message, remedy string) *Error {
	return &Error{File: p.file, Line: p.line, Message: message, Remedy: remedy}
}

// Build returns the objects that a Flux Kustomization with this spec yields for
// dir, in Flux's order. Its error wraps ErrRemote or ErrEncrypted, or else is
// one or more *Error, joined. Build is safe for concurrent use.
//
// kustomize prints a warning for each deprecated field, and has no switch for
// that. While a build that has such a field runs, the variable os.Stderr and the
// standard logger therefore lead nowhere: print through a copy of os.Stderr that
// was taken before, which stays open.
func Build(t *tree.Tree, dir string, spec flux.BuildSpec, limits limit.Limits) (objects []Object, err error) {
	dir = path.Clean(strings.TrimLeft(dir, "/"))
	defer func() {
		if recover() != nil {
			objects, err = nil, place{file: dir}.fault(crashMessage, crashRemedy)
		}
	}()
	p, err := newPlan(t, dir, spec, limits)
	if err != nil {
		return nil, err
	}
	built, err := p.run(dir, nil)
	if err != nil {
		return nil, p.explain(dir, err)
	}
	return collect(built, p.locate(built))
}

func collect(built []*resource.Resource, places []place) ([]Object, error) {
	var objects []Object
	var faults []error
	for i, r := range built {
		o := Object{
			APIVersion: r.GetApiVersion(), Kind: r.GetKind(), Namespace: r.GetNamespace(), Name: r.GetName(),
			Node: &r.RNode, File: places[i].file, Line: places[i].line,
		}
		switch {
		case o.APIVersion == "" || o.Kind == "" || o.Name == "":
			faults = append(faults, places[i].fault("this object lacks an apiVersion, a kind or a name", identityRemedy))
		case strings.EqualFold(o.Kind, "Kustomization") && strings.HasPrefix(o.APIVersion, "kustomize.config.k8s.io/"):
			// Flux drops kustomize's own configuration before it applies.
		case yamldoc.IsPlain(r.YNode()):
			objects = append(objects, o)
		default:
			if _, err := r.MarshalJSON(); err != nil {
				faults = append(faults, places[i].fault(
					fmt.Sprintf("%s %s cannot be converted to JSON: %s", o.Kind, o.Name, paraphrase(err.Error())),
					"remove repeated keys, and quote keys that are not strings and values that start with {{"))
			}
			objects = append(objects, o)
		}
	}
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	return objects, nil
}
