package helm

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Render returns what helm-controller would install. The error is the context's.
func Render(ctx context.Context, c *Chart, release Release) (*Result, error) {
	return memo.Abandonable(ctx, func() (*Result, error) {
		r := &rendering{
			Release: release, ctx: ctx, chart: c, installation: release.Spec.Installation(release.ID),
			parser: yamldoc.NewParser(c.limits), templates: map[string]template{}, draws: map[string]int{},
		}
		r.result.asked = questions{Minor: release.Capabilities.Minor, Answers: map[string]bool{}}
		objects, faults := r.run()
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		c.prepared.nodes.share(objects)
		result := r.result
		result.Objects, result.Faults = objects, faults
		return &result, nil
	})
}

// rendering is the state of one call of Render.
type rendering struct {
	Release

	ctx          context.Context
	chart        *Chart
	installation flux.Installation
	parser       *yamldoc.Parser
	result       Result

	// templates has those of the enabled charts, by the names that Helm gives them.
	templates map[string]template
	// ownAPIs has what the chart's crds/ add to the capabilities.
	ownAPIs []string
	spent   budget
	// failure is why a function stopped the templates. Helm's error has only its place.
	failure *Fault
	// file is the template whose output is being made, and draws counts the random values of each place.
	file  string
	draws map[string]int
}

// template is one file of a chart.
type template struct {
	text []byte
	// scope leads from the release's values to those of the file's chart.
	scope yamldoc.Path
}

func (r *rendering) run() ([]Object, []Fault) {
	if chartutil.ValidateReleaseName(r.installation.Name) != nil {
		return nil, []Fault{{
			Problem: "Helm refuses the release's name", Field: yamldoc.Keys("releaseName"),
			Remedy: "use lower-case letters, digits, dashes and dots, with a letter or digit at each end",
		}}
	}
	root := clone(r.chart.loaded)
	top, fault := r.scope(root)
	if fault != nil {
		return nil, []Fault{*fault}
	}
	if !r.Spec.Install.DisableSchemaValidation {
		values, _ := top["Values"].(common.Values)
		if faults := r.validate(root, values, nil); len(faults) > 0 {
			return nil, faults
		}
	}
	objects, fault := r.install(root, top)
	if fault != nil {
		return nil, []Fault{*fault}
	}
	return objects, nil
}

// scope drops the subcharts that are not enabled, and returns what templates see as the dot, but for the capabilities.
func (r *rendering) scope(root *chart.Chart) (common.Values, *Fault) {
	values, fault := r.values(r.chart.limits)
	if fault != nil {
		return nil, fault
	}
	defer builder.Mute()()
	var top common.Values
	err := chartutil.ProcessDependencies(root, values)
	if err == nil {
		options := common.ReleaseOptions{Name: r.installation.Name, Namespace: r.installation.Namespace, Revision: 1, IsInstall: true}
		top, err = util.ToRenderValuesWithSchemaValidation(root, values, options, nil, true)
	}
	if err == nil {
		return top, nil
	}
	if rest, ok := strings.CutPrefix(err.Error(), "type mismatch on "); ok {
		name, _, _ := strings.Cut(rest, ":")
		return nil, &Fault{Problem: fmt.Sprintf("the values of the subchart %s must be a map", name), Value: yamldoc.Keys(name)}
	}
	return nil, &Fault{Problem: "the values cannot be merged with the chart's defaults"}
}

func (r *rendering) install(root *chart.Chart, top common.Values) ([]Object, *Fault) {
	definitions, fault := r.definitions(root)
	if fault != nil {
		return nil, fault
	}
	capabilities := r.capabilities(definitions, root.Metadata.KubeVersion)
	if want := root.Metadata.KubeVersion; want != "" && !chartutil.IsCompatibleRange(want, capabilities.KubeVersion.Version) {
		return nil, &Fault{
			Problem:  fmt.Sprintf("the chart needs Kubernetes %s, and the cluster has 1.%d", want, r.Capabilities.Minor),
			Remedy:   "choose another version of the chart, or set check.kubernetes to the cluster's version",
			Template: root.Name() + "/Chart.yaml",
		}
	}
	top["Capabilities"] = capabilities
	if fault := r.instrumentAll(root, nil); fault != nil {
		return nil, fault
	}
	files, err := engine.Engine{CustomTemplateFuncs: r.functions()}.Render(root, top)
	if err != nil {
		return nil, r.explain(err)
	}
	objects, fault := r.manifest(files)
	return append(definitions, objects...), fault
}

func (r *rendering) instrumentAll(c *chart.Chart, scope yamldoc.Path) *Fault {
	originals := c.Templates
	c.Templates = nil
	for _, f := range originals {
		name := c.ChartFullPath() + "/" + f.Name
		r.templates[name] = template{f.Data, scope}
		instrumented, err := r.chart.prepared.templates.Get(f, func() (*common.File, error) {
			text, err := instrument(string(f.Data), true)
			return &common.File{Name: f.Name, Data: []byte(text)}, err
		})
		if err != nil {
			return new(refusal(err, name))
		}
		c.Templates = append(c.Templates, instrumented)
	}
	for _, sub := range c.Dependencies() {
		if fault := r.instrumentAll(sub, scope.Key(sub.Name())); fault != nil {
			return fault
		}
	}
	return nil
}

// refusal is the fault for the error of a limit.
func refusal(err error, template string) Fault {
	fault := Fault{Problem: err.Error(), Template: template, IsLimit: true}
	if known, ok := errors.AsType[*report.Error](err); ok {
		fault.Problem, fault.Remedy = known.Message, known.Remedy
	}
	return fault
}
