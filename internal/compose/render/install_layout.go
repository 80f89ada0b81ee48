package render

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/fluxcd/flux2/v2/pkg/manifestgen/install"
	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// controller is the container of a component that the generator patches.
type controller struct {
	Image string
	Args  []string
	Env   []envVariable
}

type envVariable struct{ Name string }

// fitLayout makes sure that the generator, which comes from one Flux release,
// does to the files of another what it means to. It replaces arguments by
// position and images by name, and would not notice a miss.
func fitLayout(files *tree.Tree, o *install.Options, at report.Place) error {
	for _, name := range releaseFiles(*o) {
		if _, ok := files.File(name); !ok {
			return report.Errorf(report.RuleRender, at, "the manifests of Flux %s lack %s", o.Version, name).Fix(remedyPristine)
		}
	}
	notifier := o.NotificationController
	for _, component := range o.Components {
		f, _ := files.File(component + ".yaml")
		c, err := readController(f.Data, component)
		if err == nil {
			err = c.requireLayout(component)
		}
		if err != nil {
			return report.Errorf(report.RuleRender, at, "cannot configure %s of Flux %s: %w", component, o.Version, err).
				Fix(remedyPristine + "; if these are, upgrade fluxpack")
		}
		// The generator's events address relies on this variable. With no name
		// for the notification controller, it takes the address as given.
		if slices.Contains(o.Components, notifier) && !slices.Contains(c.Env, envVariable{"RUNTIME_NAMESPACE"}) {
			o.NotificationController = ""
			o.EventsAddr = fmt.Sprintf("http://%s.%s.svc.%s./", notifier, o.Namespace, o.ClusterDomain)
		}
	}
	return nil
}

// patchedArguments gives the flags that the generator writes, by position.
func patchedArguments(component string) map[int]string {
	switch component {
	case "notification-controller":
		return map[int]string{0: "--watch-all-namespaces", 1: "--log-level"}
	case "source-controller", "source-watcher":
		return map[int]string{0: "--events-addr", 1: "--watch-all-namespaces", 2: "--log-level", 6: "--storage-adv-addr"}
	default:
		return map[int]string{0: "--events-addr", 1: "--watch-all-namespaces", 2: "--log-level"}
	}
}

func (c controller) requireLayout(component string) error {
	if name := "fluxcd/" + component; !strings.HasPrefix(c.Image, name+":") && !strings.HasPrefix(c.Image, name+"@") {
		return fmt.Errorf("its image is %s, where Flux's generator expects %s", c.Image, name)
	}
	want := patchedArguments(component)
	for _, i := range slices.Sorted(maps.Keys(want)) {
		got := "missing"
		if i < len(c.Args) {
			got, _, _ = strings.Cut(c.Args[i], "=")
		}
		if got != want[i] {
			return fmt.Errorf("its argument %d is %s, where Flux's generator expects %s", i+1, got, want[i])
		}
	}
	return nil
}

func readController(data []byte, component string) (controller, error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document struct {
			Kind     string
			Metadata struct{ Name string }
			Spec     yaml.Node
		}
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return controller{}, errors.New("its file holds no Deployment of that name with a container")
		} else if err != nil {
			return controller{}, err
		}
		if document.Kind != "Deployment" || document.Metadata.Name != component {
			continue
		}
		var spec struct {
			Template struct {
				Spec struct{ Containers []controller }
			}
		}
		if err := document.Spec.Decode(&spec); err != nil {
			return controller{}, err
		}
		if containers := spec.Template.Spec.Containers; len(containers) > 0 {
			return containers[0], nil
		}
	}
}
