package registry

import (
	"net/http"

	ggcr "github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// IsRefusal reports whether a registry will not serve a request, as when the login lacks the right or the
// registry the endpoint. Asking again would not help.
func IsRefusal(err error) bool {
	return hasStatus(err, http.StatusUnauthorized, http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusNotImplemented)
}

// LacksBlob reports whether a registry has refused a manifest because it does not have one of its blobs.
func LacksBlob(err error) bool {
	return hasCode(err, ggcr.ManifestBlobUnknownErrorCode, ggcr.BlobUnknownErrorCode)
}
