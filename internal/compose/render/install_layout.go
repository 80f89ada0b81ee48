package render

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxcd/flux2/v2/pkg/manifestgen/install"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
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
func fitLayout(files *tree.Tree, o *install.Options, at report.Place, parser *yamldoc.Parser) error {
	for _, name := range releaseFiles(*o) {
		if _, ok := files.File(name); !ok {
			return report.Errorf(report.RuleRender, at, "the manifests of Flux %s lack %s", o.Version, name).Fix(remedyPristine)
		}
	}
	notifier := o.NotificationController
	for _, component := range o.Components {
		f, _ := files.File(component + ".yaml")
		c, err := readController(parser.Parse(f.Data), component)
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

// readController returns the first container of the Deployment that has the component's name.
func readController(file *yamldoc.File, component string) (controller, error) {
	var c controller
	for _, object := range file.Roots() {
		h := kube.HeaderOf(object)
		containers := yamldoc.Items(object, "spec", "template", "spec", "containers")
		if h.Kind == "Deployment" && h.Name == component && len(containers) > 0 {
			err := containers[0].Decode(&c)
			return c, err
		}
	}
	return c, cmp.Or(file.Err(), errors.New("its file holds no Deployment of that name with a container"))
}
