package rig

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Cluster is a Kubernetes API server, with or without Flux's controllers.
type Cluster struct {
	group       *group
	controllers []*process
	api         *apiClient
}

// NewCluster starts a further cluster for one test. It is empty: it has neither
// Flux's CRDs nor its controllers. The flags are for kube-apiserver.
func (r *Rig) NewCluster(t testing.TB, flags ...string) *Cluster {
	t.Helper()
	c, err := startCluster(t.Context(), r.newGroup(t), flags...)
	must(t, err)
	return c
}

// InstallCRDs applies the CRDs of source-controller, kustomize-controller and helm-controller.
func (c *Cluster) InstallCRDs(t testing.TB) {
	t.Helper()
	must(t, c.installCRDs(t.Context()))
}

// StartControllers runs source-controller and kustomize-controller, as a kubelet
// would for Flux's Deployments. Their CRDs must be in the cluster.
func (c *Cluster) StartControllers(t testing.TB) {
	t.Helper()
	must(t, c.startControllers(t.Context()))
}

// StartHelmController runs helm-controller too. All charts of the cluster must be on loopback.
func (c *Cluster) StartHelmController(t testing.TB) {
	t.Helper()
	must(t, c.startHelmController(t.Context()))
}

// Kubectl runs kubectl as the cluster's administrator and returns its output.
func (c *Cluster) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	out, err := c.kubectl(t.Context(), "", args...)
	must(t, err)
	return out
}

const kubeconfig = `apiVersion: v1
kind: Config
current-context: rig
contexts: [{name: rig, context: {cluster: rig, user: admin}}]
clusters: [{name: rig, cluster: {server: %q, certificate-authority: certs/apiserver.crt}}]
users: [{name: admin, user: {token: %q}}]
`

func startCluster(ctx context.Context, g *group, flags ...string) (*Cluster, error) {
	etcd, peer := "http://"+freeAddress(), "http://"+freeAddress()
	if _, err := g.start(ctx, server{
		program: "etcd",
		args: []string{
			"--data-dir=etcd", "--listen-client-urls=" + etcd, "--advertise-client-urls=" + etcd,
			"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
		},
		ready: answers(etcd + "/health"),
	}); err != nil {
		return nil, err
	}

	key, err := newSigningKey()
	if err != nil {
		return nil, err
	}
	port, token := freePort(), rand.Text()
	url := "https://" + loopback + ":" + port
	if err := errors.Join(
		g.write("signing.key", key),
		g.write("tokens.csv", token+",admin,admin,system:masters\n"),
		g.write("kubeconfig", fmt.Sprintf(kubeconfig, url, token)),
	); err != nil {
		return nil, err
	}
	c := &Cluster{group: g}
	_, err = g.start(ctx, server{
		program: "kube-apiserver",
		args: append([]string{
			"--etcd-servers=" + etcd, "--cert-dir=certs",
			"--bind-address=" + loopback, "--secure-port=" + port,
			// A loopback address is no valid endpoint for the "kubernetes" Service.
			"--advertise-address=" + loopback, "--endpoint-reconciler-type=none",
			"--service-cluster-ip-range=10.96.0.0/16",
			"--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
			"--service-account-issuer=" + url,
			"--service-account-key-file=signing.key", "--service-account-signing-key-file=signing.key",
			// Nothing creates the default ServiceAccount that this plugin demands.
			"--disable-admission-plugins=ServiceAccount",
		}, flags...),
		ready: func(ctx context.Context) error {
			_, err := c.kubectl(ctx, "", "get", "--raw=/readyz")
			return err
		},
	})
	if err != nil {
		return nil, err
	}
	c.api, err = newAPIClient(url, token, filepath.Join(g.dir, "certs", "apiserver.crt"))
	return c, err
}

func newSigningKey() (string, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", err
	}
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return "", err
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})), nil
}

func (c *Cluster) installCRDs(ctx context.Context) error {
	_, err := c.kubectl(ctx, "", "apply", "--server-side", "--filename", filepath.Join(c.group.rig.tools, "crds"))
	return err
}

func (c *Cluster) startControllers(ctx context.Context) error {
	if _, err := c.kubectl(ctx, "", "wait", "--for=condition=Established", "--timeout="+patience.String(), "crd", "--all"); err != nil {
		return err
	}
	artifacts, storage := filepath.Join(c.group.dir, "artifacts"), freeAddress()
	if err := os.Mkdir(artifacts, 0o700); err != nil {
		return err
	}
	if err := c.startController(ctx, "source-controller",
		"--storage-path="+artifacts, "--storage-addr="+storage, "--storage-adv-addr="+storage,
	); err != nil {
		return err
	}
	return c.startController(ctx, "kustomize-controller", "--no-remote-bases", "--requeue-dependency=1s")
}

func (c *Cluster) startHelmController(ctx context.Context) error {
	return c.startController(ctx, "helm-controller", "--requeue-dependency=1s", "--concurrent=8")
}

func (c *Cluster) startController(ctx context.Context, program string, args ...string) error {
	health := freeAddress()
	p, err := c.group.start(ctx, server{
		program: program,
		args:    append(args, "--health-addr="+health, "--metrics-addr=0", "--enable-leader-election=false"),
		env:     []string{c.kubeconfigVariable(), "RUNTIME_NAMESPACE=flux-system"},
		ready:   answers("http://" + health + "/readyz"),
	})
	if err != nil {
		return err
	}
	c.controllers = append(c.controllers, p)
	return nil
}

// Kubeconfig returns the path of the administrator's kubeconfig.
func (c *Cluster) Kubeconfig() string {
	return filepath.Join(c.group.dir, "kubeconfig")
}

func (c *Cluster) kubeconfigVariable() string {
	return "KUBECONFIG=" + c.Kubeconfig()
}

func (c *Cluster) kubectlCommand(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.group.rig.program("kubectl"), args...)
	cmd.Env = append(c.group.rig.environ(c.group.dir), c.kubeconfigVariable())
	return cmd
}

func (c *Cluster) kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := c.kubectlCommand(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := run(cmd); err != nil {
		return "", fmt.Errorf("kubectl %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return stdout.String(), nil
}
