package live

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// resource is where the API server has a kind. Its versions are tried in order, which spares discovery.
type resource struct {
	group, name string
	versions    []string
}

var resources = map[string]resource{
	flux.KindKustomization: {flux.KustomizeGroup, "kustomizations", []string{"v1"}},
	flux.KindHelmRelease:   {flux.HelmGroup, "helmreleases", []string{"v2"}},
	flux.KindOCIRepository: {flux.SourceGroup, "ocirepositories", []string{"v1", "v1beta2"}},
	flux.KindHelmChart:     {flux.SourceGroup, "helmcharts", []string{"v1"}},
	flux.KindGitRepository: {flux.SourceGroup, "gitrepositories", []string{"v1"}},
	flux.KindBucket:        {flux.SourceGroup, "buckets", []string{"v1"}},
}

// mainKinds are always read, and the others once an object names one. Kustomizations come first: what one has applied
// by the time that it is read is then in the later lists.
var mainKinds = []string{flux.KindKustomization, flux.KindHelmRelease, flux.KindOCIRepository}

const (
	requestTimeout    = 30 * time.Second
	requestsPerSecond = 50
	pageSize          = 500
)

// Access says how to reach a cluster.
type Access struct {
	// Kubeconfig and Context mean what they do to kubectl, also when empty.
	Kubeconfig, Context string
	Getenv              func(string) string
	UserAgent           string
}

// Client talks to one cluster.
type Client struct {
	api dynamic.Interface
	// server is the address without credentials, and namespace is that of the context or the pod.
	server, namespace string
}

// Connect reads the kubeconfig or, in a pod that has none, the service account. It makes no request.
func Connect(a Access) (*Client, error) {
	// client-go's default rules would move a kubeconfig of an old name.
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: a.Kubeconfig}
	rules.Precedence = filepath.SplitList(a.Getenv(clientcmd.RecommendedConfigPathEnvVar))
	if home := cmp.Or(a.Getenv("HOME"), a.Getenv("USERPROFILE")); len(rules.Precedence) == 0 && home != "" {
		rules.Precedence = []string{filepath.Join(home, clientcmd.RecommendedHomeDir, clientcmd.RecommendedFileName)}
	}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: a.Context})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, report.Usagef("no kubeconfig names a cluster").
			Fix("pass --kubeconfig or set KUBECONFIG, and choose a context with --context")
	}
	if err != nil {
		return nil, unusable(err)
	}
	config.UserAgent, config.WarningHandler = a.UserAgent, rest.NoWarnings{}
	config.QPS, config.Burst = requestsPerSecond, requestsPerSecond
	c := &Client{server: transport.Redact(config.Host)}
	if c.namespace, _, err = loader.Namespace(); err != nil {
		return nil, unusable(err)
	}
	if c.api, err = dynamic.NewForConfig(config); err != nil {
		return nil, unusable(err)
	}
	return c, nil
}

func unusable(err error) error {
	return report.Usagef("cannot use the kubeconfig: %w", transport.Scrub(err)).Fix("check --kubeconfig, KUBECONFIG and --context")
}

// listing is a collection at one moment.
type listing struct {
	objects         []*object
	resource        schema.GroupVersionResource
	resourceVersion string
}

// list reads a kind in a namespace, or in all if that is "". Its error is NotFound if the cluster does not serve the kind.
func (c *Client) list(ctx context.Context, kind, namespace string) (l listing, err error) {
	r := resources[kind]
	for _, version := range r.versions {
		l, err = c.listAt(ctx, schema.GroupVersionResource{Group: r.group, Version: version, Resource: r.name}, namespace)
		if !apierrors.IsNotFound(err) {
			break
		}
	}
	return l, err
}

func (c *Client) listAt(ctx context.Context, resource schema.GroupVersionResource, namespace string) (listing, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	l := listing{resource: resource}
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := c.api.Resource(resource).Namespace(namespace).List(ctx, options)
		if err != nil {
			return l, err
		}
		for i := range page.Items {
			o, err := decode(&page.Items[i])
			if err != nil {
				return l, err
			}
			l.objects = append(l.objects, o)
		}
		l.resourceVersion, options.Continue = page.GetResourceVersion(), page.GetContinue()
		if options.Continue == "" {
			return l, nil
		}
	}
}

// wake asks Flux to reconcile an object, as `flux reconcile` does.
func (c *Client) wake(ctx context.Context, resource schema.GroupVersionResource, ref flux.Ref) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var patch struct {
		Metadata struct {
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.Annotations = map[string]string{requestedAt: time.Now().UTC().Format(time.RFC3339Nano)}
	data, _ := json.Marshal(patch) // strings always encode
	options := metav1.PatchOptions{FieldManager: "fluxpack"}
	_, err := c.api.Resource(resource).Namespace(ref.Namespace).Patch(ctx, ref.Name, types.MergePatchType, data, options)
	return err
}

// watch sends the changes since a listing, and then an event of the type Error.
func (c *Client) watch(ctx context.Context, l listing, namespace string, events chan<- watch.Event) {
	send := func(e watch.Event) {
		select {
		case events <- e:
		case <-ctx.Done():
		}
	}
	defer send(watch.Event{Type: watch.Error})
	w, err := c.api.Resource(l.resource).Namespace(namespace).Watch(ctx, metav1.ListOptions{ResourceVersion: l.resourceVersion})
	if err != nil {
		return
	}
	defer w.Stop()
	for e := range w.ResultChan() {
		send(e)
	}
}
