package builder

import (
	_ "embed"
	"runtime"

	openapiv2 "github.com/google/gnostic-models/openapiv2"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/kustomize/kyaml/openapi"
)

// builtinDefinitions are those of kyaml's schema without their descriptions, which no build reads. "make generate" writes them.
// The rest of that schema says only which kinds are namespaced, and kyaml has a table of that too.
//
//go:embed definitions.pb
var builtinDefinitions []byte

// loadBuiltinSchema does what kyaml's first use of its schema would, but from far fewer bytes, and on all cores.
func loadBuiltinSchema() error {
	openapi.SuppressBuiltInSchemaUse()
	if _, loaded := openapi.Schema().Definitions["io.k8s.api.core.v1.Pod"]; loaded {
		return nil
	}
	var definitions openapiv2.Definitions
	if err := proto.Unmarshal(builtinDefinitions, &definitions); err != nil {
		return err
	}
	named := definitions.GetAdditionalProperties()
	converted := make([]spec.Schema, len(named))
	var cores errgroup.Group
	for first, n := 0, runtime.GOMAXPROCS(0); first < n; first++ {
		cores.Go(func() (err error) {
			for i := first; i < len(named) && err == nil; i += n {
				_, err = converted[i].FromGnostic(named[i].GetValue())
			}
			return err
		})
	}
	if err := cores.Wait(); err != nil {
		return err
	}
	for i, schema := range converted {
		openapi.AddDefinitions(spec.Definitions{named[i].GetName(): schema})
	}
	return nil
}
