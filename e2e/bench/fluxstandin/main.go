// Command fluxstandin stands in for "flux push artifact" and "flux diff artifact"
// in the benchmark. It makes the same calls to fluxcd/pkg/oci. It links no
// Kubernetes client, so it starts faster than flux and is the harder peer.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/fluxcd/pkg/oci"
	"github.com/fluxcd/pkg/sourceignore"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// timeout is the default of flux, which makes it set up a retrying transport.
const timeout = 5 * time.Minute

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) < 3 || args[1] != "artifact" {
		return errors.New("usage: fluxstandin push|diff artifact URL --path PATH [--source URL --revision REVISION]")
	}
	var meta oci.Metadata
	flags := flag.NewFlagSet(args[0], flag.ContinueOnError)
	path := flags.String("path", "", "the directory to pack")
	flags.StringVar(&meta.Source, "source", "", "the source's URL")
	flags.StringVar(&meta.Revision, "revision", "", "the source's revision")
	if err := flags.Parse(args[3:]); err != nil {
		return err
	}
	url, err := oci.ParseArtifactURL(args[2])
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()

	ignored := strings.Split(sourceignore.ExcludeVCS+","+sourceignore.ExcludeExt, ",")
	if args[0] == "diff" {
		return oci.NewClient(oci.DefaultOptions()).Diff(ctx, url, *path, ignored)
	}
	client, err := retryingClient(ctx, url)
	if err != nil {
		return err
	}
	_, err = client.Push(ctx, url, *path, oci.WithPushMetadata(meta), oci.WithPushIgnorePaths(ignored...))
	return err
}

func retryingClient(ctx context.Context, url string) (*oci.Client, error) {
	ref, err := name.ParseReference(url)
	if err != nil {
		return nil, err
	}
	login, err := authn.DefaultKeychain.Resolve(ref.Context())
	if err != nil {
		return nil, err
	}
	backoff := remote.Backoff{Duration: time.Second, Factor: 3, Steps: 10, Cap: timeout}
	retrying, err := oci.WithRetryTransport(ctx, ref, login, backoff, []string{ref.Scope(transport.PushScope)}, false)
	if err != nil {
		return nil, err
	}
	return oci.NewClient(append(oci.DefaultOptions(), retrying, oci.WithRetryBackOff(backoff))), nil
}
