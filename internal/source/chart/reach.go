package chart

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// A chart that cannot be read costs a warning and not the run, so its server gets less patience than a source's.
const (
	attempts = 2
	patience = 10 * time.Second
)

// maxQuoted is how many runes of a server's words a message repeats.
const maxQuoted = 200

// reach runs fetch, which reads from the server of address, unless that server has already failed to answer.
// An error that says nothing of what the cluster would get comes back as out of sight.
func (p *Provider) reach(ctx context.Context, address string, fetch func() error) error {
	server := serverOf(address)
	p.mu.Lock()
	err := p.dead[server]
	p.mu.Unlock()
	if err != nil {
		return err
	}
	if strings.HasPrefix(address, ociref.Scheme) && !p.remotes.Offline {
		if err := p.greet(ctx, address); err != nil {
			return err
		}
	}
	if err = fetch(); err == nil || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	switch report.Findings(err)[0].Rule {
	case report.RuleRemote, report.RuleOffline, report.RuleCredentials, report.RuleTLS:
	default:
		return err
	}
	// The request that failed may be to another server, after a redirect.
	failed, isRequest := errors.AsType[*url.Error](err)
	isDead := isSilence(err) && (!isRequest || serverOf(failed.URL) == server)
	err = outOfSight(address, err)
	// The registry client remembers its own dead hosts.
	if isDead && hasScheme(address, "https", "http", "ssh") {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.dead[server] = err
	}
	return err
}

// greet bounds the first contact with a registry. The client, which also serves pushes, would wait much longer.
func (p *Provider) greet(ctx context.Context, address string) error {
	_, err := p.greeted.Get(hostOf(address), func() (struct{}, error) {
		bounded, cancel := context.WithTimeout(ctx, p.remotes.Retry.Stall)
		defer cancel()
		if p.remotes.Registry.Connect(bounded, hostOf(address)); bounded.Err() != nil {
			return struct{}{}, cmp.Or(ctx.Err(), outOfSight(address, bounded.Err()))
		}
		return struct{}{}, nil
	})
	return err
}

func isSilence(err error) bool {
	netErr, isNet := errors.AsType[net.Error](err)
	return transport.IsUnreachable(err) || isNet && netErr.Timeout()
}

func hostOf(address string) string {
	host, _, _ := strings.Cut(transport.SplitAddress(address).Location, "/")
	return strings.ToLower(host)
}

func serverOf(address string) string { return transport.SplitAddress(address).Scheme + hostOf(address) }

// unseen is an error that matches helm.ErrOutOfSight, and that holds a finding with a remedy.
type unseen struct{ finding *report.Error }

func (e unseen) Error() string        { return e.finding.Error() }
func (e unseen) Unwrap() error        { return e.finding }
func (e unseen) Is(target error) bool { return target == helm.ErrOutOfSight }

func unseenf(remedy, format string, args ...any) error {
	return unseen{report.Errorf(report.RuleHelm, report.Place{}, format, args...).Fix("%s", remedy)}
}

const loginRemedy = "add a source on that server to the config, with its auth; for a registry, log in"

// outOfSight words cause briefly, and alike for all charts of a host, so that one warning can list them.
func outOfSight(address string, cause error) error {
	f, host := report.Findings(cause)[0], hostOf(address)
	if failed, ok := errors.AsType[*url.Error](cause); ok {
		host = hostOf(failed.URL)
	}
	switch {
	case f.Rule == report.RuleOffline:
		return unseenf(f.Remedy, "the chart from %s is not in the cache, and --offline forbids fetching it", host)
	case isSilence(cause):
		return unseenf("check the network, or name a server that can be reached under `mirrors`", "%s cannot be reached", host)
	case f.Cause == report.CauseDenied:
		return unseenf(f.Remedy, "%s denies access", host)
	case f.Cause == report.CauseDownloadDenied:
		return unseenf("give the config an http source on that server, with its auth", "%s denies access", host)
	}
	message := transport.OneLine(transport.Mask(f.Message), maxQuoted)
	if !strings.Contains(message, host) {
		message = host + ": " + message
	}
	return unseenf(f.Remedy, "%s", message)
}

// hidden is for a "not found" from a server that the cluster logs in to.
func hidden(address string) error {
	return unseenf(loginRemedy, "%s does not show the chart's repository, which needs a login", hostOf(address))
}

// failf returns an error that Flux would meet too.
func failf(format string, args ...any) *report.Error {
	return report.Errorf(report.RuleSource, report.Place{}, format, args...)
}
