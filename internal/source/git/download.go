package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	gittransport "github.com/go-git/go-git/v5/plumbing/transport"
)

// download adds wants to the store, with depth commits each, or all for 0. It
// starts over when a pack breaks off, which the transport cannot repeat.
func (r *remote) download(ctx context.Context, depth int, wants ...plumbing.Hash) error {
	req, err := request(r.offered, depth, wants)
	if err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		resp, err := r.session.UploadPack(ctx, req)
		if errors.Is(err, gittransport.ErrEmptyUploadPackRequest) {
			err = errors.New("the server's answer is empty") // what go-git means by it here
		}
		if err != nil {
			return r.failure(err)
		}
		err = r.store.addPack(packOf(req, resp))
		_ = resp.Close()
		switch _, onDisk := errors.AsType[*os.PathError](err); {
		case err == nil:
			return nil
		case onDisk:
			return fmt.Errorf("storing the download: %w", err)
		case !r.env.Retry.Again(ctx, attempt):
			return r.failure(err)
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
