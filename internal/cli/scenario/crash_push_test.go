package scenario

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/secure-systems-lab/go-securesystemslib/encrypted"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/oci/sign"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/transport"
)

const fleetPassword = "s3cret-pw"

type signingKey struct {
	public *ecdsa.PublicKey
	file   string
	signer *sign.Signer
}

// fleetKey is made once, since scrypt costs several times as much as a push.
var fleetKey = sync.OnceValues(func() (signingKey, error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return signingKey{}, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	if err == nil {
		// The cheapest strength that the format allows.
		der, err = encrypted.EncryptWithCustomKDFParameters(der, []byte(fleetPassword), encrypted.Legacy)
	}
	if err != nil {
		return signingKey{}, err
	}
	key := signingKey{
		public: &private.PublicKey, file: string(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED SIGSTORE PRIVATE KEY", Bytes: der})),
	}
	env := map[string]string{"KEY": key.file, "COSIGN_PASSWORD": fleetPassword}
	key.signer, err = sign.LoadKey("env://KEY", func(name string) string { return env[name] })
	return key, err
})

// outcome is how a push ended.
type outcome struct {
	// exitCode is -1 for a process that was killed.
	exitCode int
	stderr   string
	requests []exchange
}

// push runs a signed push. As a process it is killed when ctx ends, and it pays
// for starting and for decrypting the key, which is too much for hundreds of pushes.
func (f *signedFleet) push(ctx context.Context, asProcess bool, faults map[step]registrytest.Hook) outcome {
	f.t.Helper()
	run := f.runPipeline
	if asProcess {
		run = f.runProcess
	}
	f.registry.arm(faults)
	got, missed := run(ctx), 0
	f.registry.hangUp()
	if got.requests, missed = f.registry.disarm(); missed > 0 {
		f.t.Fatalf("%s: the request never came\n%s", f.doing, got.stderr)
	}
	return got
}

// pushCleanly runs a push that meets no fault and must succeed.
func (f *signedFleet) pushCleanly() outcome {
	f.t.Helper()
	got := f.push(f.t.Context(), false, nil)
	if got.exitCode != 0 {
		f.t.Fatalf("%s: a push that met no fault ended with exit code %d\n%s", f.doing, got.exitCode, got.stderr)
	}
	return got
}

func (f *signedFleet) runProcess(ctx context.Context) outcome {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "fluxpack", "push", "--sign-key", "cosign.key")
	cmd.Dir, cmd.Stderr = f.dir, &stderr
	cmd.Env = []string{"REG=" + f.registry.host, "COSIGN_PASSWORD=" + fleetPassword, "HOME=" + f.home, "TMPDIR=" +
		f.home, "FLUXPACK_CACHE_DIR=" + filepath.Join(f.home, "cache")}
	f.must(cmd.Start())
	_ = cmd.Wait() // callers judge the exit code
	return outcome{exitCode: cmd.ProcessState.ExitCode(), stderr: stderr.String()}
}

type noProgress struct{}

func (noProgress) Stage(string, int, string) func() { return func() {} }

// runPipeline shares nothing with the run before it but the signer.
func (f *signedFleet) runPipeline(ctx context.Context) outcome {
	cfg, err := config.Load(filepath.Join(f.dir, "fluxpack.yaml"), func(name string) (string, bool) { return f.registry.host, name == "REG" },
		limit.Limits{})
	f.must(err)
	client := registry.New(registry.Options{Retry: transport.Retry{Backoff: time.Microsecond}})
	rep := pipeline.Push(ctx, pipeline.Request{
		Config: cfg, Progress: noProgress{},
		Remotes: source.Options{Registry: client, Dir: f.dir, Getenv: func(string) string { return "" }},
	}, pipeline.Publishing{Signer: f.signer}, "")

	got := outcome{stderr: fmt.Sprint(rep.Findings)}
	for _, found := range rep.Findings {
		switch {
		case found.Severity != report.SeverityError:
		case found.Rule != report.RuleRemote:
			got.exitCode = 2
		case got.exitCode == 0:
			got.exitCode = 3
		}
	}
	return got
}
