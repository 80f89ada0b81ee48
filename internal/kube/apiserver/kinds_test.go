package apiserver

import (
	"strings"
	"testing"

	utilfeature "k8s.io/apiserver/pkg/util/feature"
)

func TestLookup(t *testing.T) {
	for _, c := range []struct {
		minor      int
		kind, want string
	}{
		{0, "apps/v1 Deployment", "served namespaced"},
		{0, "apiextensions.k8s.io/v1 CustomResourceDefinition", "served"},
		{0, "v1 Node", "served"},
		{0, "example.com/v1 Widget", "served namespaced"},
		{0, "gateway.networking.k8s.io/v1 Gateway", "unknown"},
		{0, "example.com/v2 Widget", "namespaced is not a version that its CustomResourceDefinition serves use apiVersion example.com/v1"},
		{0, "extensions/v1beta1 Ingress", "namespaced was removed in Kubernetes 1.22 use apiVersion networking.k8s.io/v1"},
		{0, "autoscaling/v2beta2 HorizontalPodAutoscaler", "namespaced was removed in Kubernetes 1.26 use apiVersion autoscaling/v2"},
		{0, "policy/v1beta1 PodSecurityPolicy", "was removed in Kubernetes 1.25 use Pod Security Admission: label the namespace with pod-security.kubernetes.io/enforce"},
		{0, "v1 Deployment", "namespaced is not a kind that Kubernetes serves did you mean apiVersion apps/v1?"},
		{0, "app/v1 Deployment", "namespaced is not a kind that Kubernetes serves did you mean apiVersion apps/v1?"},
		{0, "v1 Configmap", "namespaced is not a kind that Kubernetes serves did you mean ConfigMap?"},
		{37, "apps/v1 Novel", "namespaced maybe is not a kind that Kubernetes serves correct the apiVersion or the kind"},
		{31, "flowcontrol.apiserver.k8s.io/v1beta3 FlowSchema", "served"},
		{32, "flowcontrol.apiserver.k8s.io/v1beta3 FlowSchema", "maybe was removed in Kubernetes 1.32 use apiVersion flowcontrol.apiserver.k8s.io/v1"},
		{29, "admissionregistration.k8s.io/v1 ValidatingAdmissionPolicy", "maybe is not served before Kubernetes 1.30 upgrade the cluster first"},
		{36, "admissionregistration.k8s.io/v1beta1 MutatingAdmissionPolicy", "maybe off is served only where that API has been turned on use apiVersion admissionregistration.k8s.io/v1"},
	} {
		s := widgetServer(t, widgets)
		s.Minor = c.minor
		apiVersion, kind, _ := strings.Cut(c.kind, " ")
		k := s.Lookup(apiVersion, kind)
		got := ""
		for i, set := range []bool{!k.Known, k.Served, k.Namespaced, k.DependsOnVersion, k.OffByDefault} {
			if set {
				got += []string{"unknown ", "served ", "namespaced ", "maybe ", "off "}[i]
			}
		}
		if got = strings.TrimSpace(got + k.Problem + " " + k.Remedy); got != c.want {
			t.Errorf("%s in 1.%d:\n got %s\nwant %s", c.kind, c.minor, got, c.want)
		}
	}
}

func TestNewestIsTheLinkedVersion(t *testing.T) {
	if linked := utilfeature.DefaultMutableFeatureGate.EmulationVersion(); linked.Minor() != Newest {
		t.Errorf("Kubernetes %s is linked", linked)
	}
}
