package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	gittransport "github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/fluxpack/fluxpack/internal/report"
)

// download returns a pack of wants, with depth commits each, or all for 0. It
// starts over when a pack breaks off, since the transport does not retry a body.
func (r *remote) download(ctx context.Context, depth int, wants ...plumbing.Hash) (*pack, error) {
	req, err := request(r.offered, depth, wants)
	if err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		resp, err := r.session.UploadPack(ctx, req)
		if errors.Is(err, gittransport.ErrEmptyUploadPackRequest) {
			err = errors.New("the server's answer is empty") // what go-git means by it here
		}
		if isGarbled(err) && r.env.Retry.Again(ctx, attempt) {
			continue
		} else if err != nil {
			return nil, r.failure(err)
		}
		p, err := receivePack(ctx, packOf(req, resp), r.env.Limits)
		_ = resp.Close()
		switch _, onDisk := errors.AsType[*os.PathError](err); {
		case err == nil:
			return p, nil
		case report.IsLimit(err):
			return nil, fmt.Errorf("%s: %w", r.name, err)
		case onDisk:
			return nil, report.NoTempSpace("the download of "+r.name, err)
		case !r.env.Retry.Again(ctx, attempt):
			return nil, r.failure(err)
		}
	}
}

func request(offered *packp.AdvRefs, depth int, wants []plumbing.Hash) (*packp.UploadPackRequest, error) {
	req := packp.NewUploadPackRequestFromCapabilities(offered.Capabilities)
	req.Wants = wants
	for _, c := range []capability.Capability{capability.Shallow, capability.NoProgress} {
		if offered.Capabilities.Supports(c) {
			if err := req.Capabilities.Set(c); err != nil {
				return nil, err
			}
		}
	}
	if mayMultiACK(offered) {
		if err := req.Capabilities.Set(capability.MultiACKDetailed); err != nil {
			return nil, err
		}
	}
	// A server that is shallow itself sends its boundary even when asked for
	// everything, and go-git expects one only if it gave a depth.
	if depth == 0 && len(offered.Shallows) > 0 {
		depth = math.MaxInt32
	}
	if req.Capabilities.Supports(capability.Shallow) {
		req.Depth = packp.DepthCommits(depth)
	}
	return req, nil
}

// mayMultiACK reports whether to ask for multi_ack, without which Azure DevOps
// refuses a client. It changes nothing for a request that names no objects as
// present. go-git removes it from every offer, so it is asked of all servers but
// go-git's own, which lacks it and refuses what it did not offer.
func mayMultiACK(offered *packp.AdvRefs) bool {
	return !slices.ContainsFunc(offered.Capabilities.Get(capability.Agent), func(agent string) bool {
		return strings.HasPrefix(agent, "go-git/")
	})
}

// packOf separates the pack from the server's messages, if req lets it mix them.
func packOf(req *packp.UploadPackRequest, resp io.Reader) io.Reader {
	switch {
	case req.Capabilities.Supports(capability.Sideband64k):
		return sideband.NewDemuxer(sideband.Sideband64k, resp)
	case req.Capabilities.Supports(capability.Sideband):
		return sideband.NewDemuxer(sideband.Sideband, resp)
	}
	return resp
}
