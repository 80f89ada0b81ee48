package bucket

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"sync"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// service is a bucket in any cloud. It repeats what the transport cannot: a page
// of a listing that breaks off, and a request whose credentials have expired.
type service struct {
	d *Driver
	// logIn looks for credentials anew.
	logIn func() (cloud, error)

	mu      sync.Mutex
	current cloud
}

// connect returns a service that lives as long as ctx.
func (d *Driver) connect(ctx context.Context) (*service, error) {
	s := &service{d: d, logIn: func() (cloud, error) { return clouds[d.scheme](ctx, d.spec, d.env, d.location) }}
	var err error
	if s.current, err = s.logIn(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *service) cloud() cloud {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// renew replaces stale, unless another request has done so.
func (s *service) renew(stale cloud) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != stale {
		return nil
	}
	fresh, err := s.logIn()
	if err == nil {
		s.current = fresh
	}
	return err
}

// ask sends a request, and once more after a new login if the server says that the
// credentials have expired. The SDKs renew only those whose end they know.
func (s *service) ask(request func(cloud) error) error {
	used := s.cloud()
	err := request(used)
	if r, refused := errors.AsType[refusal](err); !refused || !r.isExpiry() {
		return err
	}
	if err := s.renew(used); err != nil {
		return err
	}
	return request(s.cloud())
}

func (s *service) endpoint() string { return s.cloud().endpoint() }

func (s *service) get(ctx context.Context, object driver.Object) (c content, err error) {
	err = s.ask(func(from cloud) (err error) {
		c, err = from.get(ctx, object)
		return err
	})
	return c, err
}

// list returns every object below the prefix, or fails.
func (s *service) list(ctx context.Context) ([]driver.Object, error) {
	var objects []driver.Object
	admit := s.d.budget()
	for token, seen := "", map[string]bool{}; !seen[token]; {
		seen[token] = true
		p, err := s.page(ctx, token)
		if err != nil {
			return nil, err
		}
		// An empty page counts as an entry, or a run of them would never end.
		if len(p.objects) == 0 && p.next != "" {
			if err := admit(driver.Object{}); err != nil {
				return nil, err
			}
		}
		for _, o := range p.objects {
			if err := admit(o); err != nil {
				return nil, err
			}
		}
		objects, token = append(objects, p.objects...), p.next
		if token == "" {
			return objects, nil
		}
	}
	return nil, driver.Failed("listing "+s.d.URL(), errNoNextPage)
}

func (s *service) page(ctx context.Context, token string) (p page, err error) {
	for failed := 1; ; failed++ {
		err = s.ask(func(from cloud) (err error) {
			p, err = driver.List(ctx, s.d.env, "a page of the listing of "+s.d.URL(), func(ctx context.Context) (page, error) {
				return from.page(ctx, token)
			})
			return err
		})
		_, refused := errors.AsType[refusal](err)
		if !report.IsRemote(err) || refused || transport.IsUnanswered(err) || errors.Is(err, errNoRenewal) {
			return p, err
		}
		if s.d.env.Retry.Again(ctx, failed) {
			continue
		}
		if _, ofNetwork := errors.AsType[net.Error](err); ofNetwork || errors.Is(err, errNoListing) || errors.Is(err, errNoNextPage) {
			return p, err
		}
		return p, fmt.Errorf("%w; the listing may be cut short, or a web page", err)
	}
}

// atServer adds the server's host to a remote's error, as a bucket's address has none.
// The error of an unanswered request already holds its URL.
func atServer(s *service, err error) error {
	u, parseErr := url.Parse(s.endpoint())
	if !report.IsRemote(err) || parseErr != nil || transport.IsUnanswered(err) {
		return err
	}
	return fmt.Errorf("%w (server %s)", err, u.Host)
}
