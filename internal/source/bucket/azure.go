package bucket

import (
	"context"
	"errors"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// azureService uses Azure's client directly. Package blob rewrites keys, and
// cannot ask for a version or tell an empty listing from a web page.
type azureService struct {
	access
	server string
	client *container.Client
}

func (s *azureService) endpoint() string { return s.server }

func (s *azureService) page(ctx context.Context, marker string) (page, error) {
	what := "listing " + s.url(s.prefix)
	options := &container.ListBlobsFlatOptions{
		Include:        container.ListBlobsInclude{Metadata: true},
		ResponseFormat: container.StorageResponseFormatXML,
	}
	if s.prefix != "" {
		options.Prefix = &s.prefix
	}
	if marker != "" {
		options.Marker = &marker
	}
	listed, err := s.client.NewListBlobsFlatPager(options).NextPage(ctx)
	switch {
	case err != nil:
		return page{}, s.failure(what, err)
	case listed.Segment == nil:
		return page{}, driver.Failed(what, errNoListing)
	}
	p := page{next: valueOf(listed.NextMarker)}
	for _, item := range listed.Segment.BlobItems {
		properties := valueOf(item.Properties)
		if properties.ContentLength == nil {
			return page{}, driver.Failed(what, errNoListing)
		}
		if *properties.ContentLength == 0 && isFolder(item.Metadata) {
			continue
		}
		p.objects = append(p.objects, driver.Object{
			Key:     valueOf(item.Name),
			ETag:    unquote(string(valueOf(properties.ETag))),
			Size:    *properties.ContentLength,
			Version: valueOf(item.VersionID),
		})
	}
	return p, nil
}

// isFolder recognises the directories of an account with a hierarchical namespace.
func isFolder(metadata map[string]*string) bool {
	for name, value := range metadata {
		if strings.EqualFold(name, "hdi_isfolder") {
			return strings.EqualFold(valueOf(value), "true")
		}
	}
	return false
}

func (s *azureService) get(ctx context.Context, object driver.Object) (content, error) {
	what := "downloading " + s.url(object.Key)
	client := s.client.NewBlobClient(object.Key)
	var options blob.DownloadStreamOptions
	if object.ETag != "" {
		options.AccessConditions = &blob.AccessConditions{
			ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfMatch: new(azcore.ETag(`"` + object.ETag + `"`))},
		}
	} else if object.Version != "" {
		var err error
		if client, err = client.WithVersionID(object.Version); err != nil {
			return content{}, driver.Failed(what, err)
		}
	}
	response, err := client.DownloadStream(ctx, &options)
	switch refusal, refused := errors.AsType[*azcore.ResponseError](err); {
	case refused && isGone(refusal.StatusCode):
		return content{}, errChanged
	case err != nil:
		return content{}, s.failure(what, err)
	case response.Body == nil:
		return content{}, driver.Failed(what, errors.New("the server sent no content"))
	}
	return content{body: response.Body, etag: unquote(string(valueOf(response.ETag))), version: valueOf(response.VersionID)}, nil
}

func (s *azureService) failure(what string, err error) error {
	if refusal, refused := errors.AsType[*azcore.ResponseError](err); refused {
		return s.refused(what, refusal.StatusCode, refusal.ErrorCode)
	}
	return driver.Failed(what, err)
}

func valueOf[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
