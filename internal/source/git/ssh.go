package git

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	gittransport "github.com/go-git/go-git/v5/plumbing/transport"
	"golang.org/x/crypto/ssh"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// sshSession is an upload-pack session over SSH. Unlike go-git's, it can be
// cancelled while it connects, notices a stall, and serves more than one pack.
type sshSession struct {
	spec    config.Source
	env     driver.Env
	address *url.URL
	name    string

	// waiting has listed its references and awaits a request. It may be nil.
	waiting *link
}

func (s *sshSession) AdvertisedReferences() (*packp.AdvRefs, error) {
	return s.AdvertisedReferencesContext(context.Background())
}

// AdvertisedReferencesContext connects anew. It repeats a failure of the network,
// as when a busy sshd drops connections, and no verdict on a key or a repository.
func (s *sshSession) AdvertisedReferencesContext(ctx context.Context) (*packp.AdvRefs, error) {
	_ = s.Close()
	for attempt := 1; ; attempt++ {
		l := newLink(s.env.Retry.StallLimit())
		stop := l.follow(ctx)
		offered, err := s.greet(l)
		stop()
		if err == nil {
			s.waiting = l
			return offered, nil
		}
		_ = l.Close()
		if _, final := errors.AsType[*report.Error](err); final || isSHA256(err) || !s.env.Retry.Again(ctx, attempt) {
			return nil, err
		}
	}
}

func (s *sshSession) greet(l *link) (*packp.AdvRefs, error) {
	if err := l.blame(s.dial(l)); err != nil {
		return nil, err
	}
	offered := packp.NewAdvRefs()
	list := &io.LimitedReader{R: l, N: s.env.Limits.Max(limit.UnpackedSize) + 1}
	err := l.blame(offered.Decode(list))
	if list.N == 0 {
		return nil, s.env.Limits.Exceeded(limit.UnpackedSize, referencesOf(s.name))
	}
	const remedy = "check the repository's path, and that the key may read it"
	if refusal, ok := errors.AsType[*pktline.ErrorLine](err); ok {
		return nil, report.Remotef("%s was refused: %q", s.name, refusal.Text).Fix(remedy)
	}
	if errors.Is(err, packp.ErrEmptyInput) {
		if words := l.lastWords(); words != "" {
			return nil, report.Remotef("%s was refused: %s", s.name, words).Fix(remedy)
		}
	}
	if err != nil && !errors.Is(err, packp.ErrEmptyAdvRefs) {
		return nil, err
	}
	gittransport.FilterUnsupportedCapabilities(offered.Capabilities)
	return offered, nil
}

// dial verifies the server, logs in and starts its side of the exchange.
func (s *sshSession) dial(l *link) error {
	defer l.watch()()
	hosts, err := loadKnownHosts(s.spec, s.env)
	if err != nil {
		return err
	}
	keys, err := loadKeys(l.life, s.spec.Auth, s.env)
	if err != nil {
		return err
	}
	host, user := hostPort(s.address), cmp.Or(s.spec.Auth.Username, s.address.User.Username(), defaultUsername)
	conn, err := new(net.Dialer).DialContext(l.life, "tcp", host)
	if err != nil {
		return err
	}
	context.AfterFunc(l.life, func() { _ = conn.Close() })
	secured, channels, requests, err := ssh.NewClientConn(conn, host, &ssh.ClientConfig{
		User:              user,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(keys.signers...)},
		HostKeyCallback:   hosts.verify,
		HostKeyAlgorithms: hosts.algorithms(host),
	})
	if err == nil {
		return l.run(ssh.NewClient(secured, channels, requests), s.address.Path)
	}
	// The ssh package has no type for a refused login.
	if text := err.Error(); !strings.Contains(text, "unable to authenticate") && !strings.Contains(text, "authentication failures") {
		return err
	}
	skipped := strings.Join(keys.skipped, "")
	if len(keys.signers) == 0 {
		return report.Errorf(report.RuleCredentials, s.spec.Of("git"), "there is no SSH key for %s%s", s.name, skipped).
			Fix("set auth.sshKeyFile or auth.sshKeyEnv, or add a key to ssh-agent")
	}
	return report.Remotef("%s denied access to %s%s", s.name, strings.Join(keys.offered, " and "), skipped).
		Fix("check the user name, and that the server has the public key; auth.sshKeyFile or auth.sshKeyEnv chooses one key")
}

// UploadPack uses up the waiting link: git-upload-pack sends one pack and exits.
func (s *sshSession) UploadPack(ctx context.Context, req *packp.UploadPackRequest) (*packp.UploadPackResponse, error) {
	if s.waiting == nil {
		if _, err := s.AdvertisedReferencesContext(ctx); err != nil {
			if _, described := errors.AsType[*report.Error](err); !described { // so that it is not repeated again
				err = driver.Failed("fetching "+s.name, err)
			}
			return nil, err
		}
	}
	l := s.waiting
	s.waiting = nil
	stop := l.follow(ctx)
	context.AfterFunc(l.life, func() { stop() })

	resp := packp.NewUploadPackResponse(req)
	err := req.UploadRequest.Encode(l)
	if err == nil {
		_, err = io.WriteString(l, "0009done\n")
	}
	if err == nil {
		err = resp.Decode(l)
	}
	if err != nil {
		return nil, errors.Join(l.blame(err), l.Close())
	}
	return resp, nil
}

func (s *sshSession) Close() error {
	l := s.waiting
	if l == nil {
		return nil
	}
	s.waiting = nil
	_, _ = l.Write(pktline.FlushPkt) // wanting nothing spares the server's log an error
	return l.Close()
}
