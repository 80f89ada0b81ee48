package sign

import (
	"context"
	"net/http"
	"time"

	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/tuf"
	"github.com/theupdateframework/go-tuf/v2/metadata/fetcher"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/cache"
	"github.com/fluxpack/fluxpack/internal/transport"
)

const (
	// publicRecord names the record of the public Sigstore.
	publicRecord = "sigstore " + tuf.DefaultMirror
	// publicMaxAge is how long that record is used without asking again.
	publicMaxAge = 24 * time.Hour
)

// Network says how a Sigstore is reached.
type Network struct {
	// Cache keeps the public Sigstore's trusted root. It may be nil.
	Cache *cache.Cache
	// Offline makes do with the cached root, however old.
	Offline   bool
	Transport transport.Options
}

// publicInstance describes the public Sigstore, in files that TUF has verified.
type publicInstance struct {
	TrustedRoot, SigningConfig []byte
	Fetched                    time.Time
}

// loadInstance never mixes a private Sigstore with the public one, whose logs
// would publish the name of a private repository.
func loadInstance(ctx context.Context, opts KeylessOptions) (*root.TrustedRoot, *root.SigningConfig, error) {
	if opts.SigningConfig == "" && opts.TrustedRoot == "" {
		return opts.Network.public(ctx)
	}
	if opts.SigningConfig == "" || opts.TrustedRoot == "" {
		return nil, nil, report.Errorf(report.RuleKeyless, report.Place{}, "a private Sigstore needs both --signing-config and --trusted-root").
			Fix("give both, or neither for the public Sigstore")
	}
	trusted, err := readTrustedRoot(opts.TrustedRoot)
	if err != nil {
		return nil, nil, err
	}
	config, err := root.NewSigningConfigFromPath(opts.SigningConfig)
	if err != nil {
		return nil, nil, report.Errorf(report.RuleKeyless, report.Place{}, "cannot read the signing config %s: %w", opts.SigningConfig, err).
			Fix("name a file as `cosign signing-config create` writes it")
	}
	return trusted, config, nil
}

func readTrustedRoot(file string) (*root.TrustedRoot, error) {
	trusted, err := root.NewTrustedRootFromPath(file)
	if err != nil {
		return nil, report.Errorf(report.RuleKeyless, report.Place{}, "cannot read the trusted root %s: %w", file, err).
			Fix("name a file as `cosign trusted-root create` writes it")
	}
	return trusted, nil
}

// public describes the public Sigstore, from the cache if it can.
func (n Network) public(ctx context.Context) (*root.TrustedRoot, *root.SigningConfig, error) {
	if n.Cache != nil {
		held, ok := cache.Recall[publicInstance](n.Cache, publicRecord)
		if ok && (n.Offline || time.Since(held.Fetched).Abs() < publicMaxAge) {
			if trusted, config, err := held.parse(); err == nil {
				return trusted, config, nil
			}
		}
	}
	if n.Offline {
		return nil, nil, report.Errorf(report.RuleOffline, report.Place{},
			"the public Sigstore's trusted root is not in the cache, and --offline forbids the network").
			Fix("run once without --offline, or name a trusted root file")
	}
	base, err := transport.New(n.Transport)
	if err != nil {
		return nil, nil, err
	}
	fetched, err := fetchPublic(ctx, base)
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	}
	if err != nil {
		return nil, nil, report.Remotef("cannot get the public Sigstore's trusted root from %s: %w", tuf.DefaultMirror, transport.Cause(err)).
			Fix("run the command again, or name a trusted root file")
	}
	if n.Cache != nil {
		_ = cache.Remember(n.Cache, publicRecord, fetched) // the cache warns of its own failures
	}
	return fetched.parse()
}

func (p publicInstance) parse() (trusted *root.TrustedRoot, config *root.SigningConfig, err error) {
	if trusted, err = root.NewTrustedRootFromJSON(p.TrustedRoot); err == nil {
		config, err = root.NewSigningConfigFromJSON(p.SigningConfig)
	}
	if err != nil {
		return nil, nil, report.Errorf(report.RuleKeyless, report.Place{}, "cannot read the public Sigstore's description: %w", err).
			Fix("upgrade fluxpack")
	}
	return trusted, config, nil
}

// fetchPublic starts from the TUF root that sigstore-go embeds. TUF's own cache
// stays off, because runs cannot share it without a lock.
func fetchPublic(ctx context.Context, base http.RoundTripper) (publicInstance, error) {
	download := fetcher.NewDefaultFetcher()
	download.SetHTTPClient(&http.Client{Transport: transport.Bound(ctx, base)})
	p := publicInstance{Fetched: time.Now()}
	client, err := tuf.New(tuf.DefaultOptions().WithDisableLocalCache().WithFetcher(download))
	if err != nil {
		return p, err
	}
	if p.TrustedRoot, err = client.GetTarget("trusted_root.json"); err != nil {
		return p, err
	}
	p.SigningConfig, err = client.GetTarget("signing_config.v0.2.json")
	return p, err
}
