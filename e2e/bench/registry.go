package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/oci/batch"
)

// registry is a distribution registry on disk.
type registry struct {
	// host is the address for clients: the relay's, if there is latency.
	host      string
	accessLog string
	stop      func()
}

const registryConfig = `version: 0.1
log: {level: error}
http: {addr: %q}
storage:
  filesystem: {rootdirectory: data}
`

func startRegistry(ctx context.Context, program, dir string, latency time.Duration) (*registry, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &registry{host: listener.Addr().String(), accessLog: filepath.Join(dir, "access.log")}
	if err := errors.Join(listener.Close(), writeFile(dir, "config.yaml", fmt.Sprintf(registryConfig, r.host))); err != nil {
		return nil, err
	}
	log, err := os.Create(r.accessLog)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	ctx, cancel := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, program, "serve", "config.yaml")
	cmd.Dir, cmd.Stdout = dir, log
	r.stop = func() {
		cancel()
		_ = cmd.Wait() // it was killed
	}
	if err = cmd.Start(); err == nil {
		err = awaitAnswer("http://" + r.host + "/v2/")
	}
	if err == nil && latency > 0 {
		r.host, err = startRelay(ctx, r.host, latency)
	}
	if err != nil {
		r.stop()
		return nil, fmt.Errorf("starting %s: %w", program, err)
	}
	return r, nil
}

func awaitAnswer(url string) (err error) {
	for range 300 {
		var resp *http.Response
		if resp, err = http.Get(url); err == nil {
			return resp.Body.Close()
		}
		time.Sleep(100 * time.Millisecond)
	}
	return err
}

// requests returns how many the registry has answered, by its own log.
func (r *registry) requests() (int, error) {
	time.Sleep(50 * time.Millisecond) // a line is written after its answer
	log, err := os.ReadFile(r.accessLog)
	return bytes.Count(log, []byte("\n")), err
}

// bareHeads returns the job of asking for each app's tag as a warm run does, and of nothing else. No client can be faster.
func (r *registry) bareHeads(prefix string, apps int) job {
	return func(ctx context.Context) (usage, error) {
		client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: batch.Workers}}
		defer client.CloseIdleConnections()
		g, ctx := errgroup.WithContext(ctx)
		g.SetLimit(batch.Workers)
		for i := range apps {
			url := fmt.Sprintf("http://%s/v2/%s/%s/manifests/latest", r.host, prefix, appName(i))
			g.Go(func() error { return head(ctx, client, url) })
		}
		return usage{}, g.Wait()
	}
}

func head(ctx context.Context, client *http.Client, url string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodHead, url, nil)
	if err != nil {
		return err
	}
	req.Header.Set("Accept", string(types.OCIManifestSchema1))
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("HEAD %s: %s", url, resp.Status)
	}
	return nil
}

// layerSize returns the size of the one layer of a repository's tag latest.
func (r *registry) layerSize(ctx context.Context, repository string) (int64, error) {
	ref, err := name.ParseReference(r.host + "/" + repository + ":latest")
	if err != nil {
		return 0, err
	}
	image, err := remote.Image(ref, remote.WithContext(ctx))
	if err != nil {
		return 0, err
	}
	manifest, err := image.Manifest()
	if err != nil {
		return 0, err
	}
	return manifest.Layers[0].Size, nil
}
