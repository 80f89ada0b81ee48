package cloudlogin

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecr/types"
	"github.com/awslabs/amazon-ecr-credential-helper/ecr-login/api"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// IsECR reports whether host is the name of a private ECR registry.
func IsECR(host string) bool {
	target, err := api.ExtractRegistry(host)
	return err == nil && target.Service == api.ServiceECR
}

// ECR deletes from one private ECR registry, with the run's ambient credentials.
type ECR struct {
	client *ecr.Client
	// account is nil for a custom name, which stands for the registry of the credentials' own account.
	account *string
}

// OpenECR finds the credentials for the registry at host.
func OpenECR(ctx context.Context, host string) (*ECR, error) {
	e := &ECR{}
	target, err := api.ExtractRegistry(host)
	if err == nil {
		e.account = &target.ID
	} else {
		target = &api.Registry{}
	}
	cfg, err := awsConfig(ctx, host, target.Region)
	if err != nil {
		return nil, err
	}
	e.client = ecrClient(cfg, host, target.FIPS)
	return e, nil
}

// Delete deletes the manifest at ref's digest, or else removes ref's tag. It succeeds if there is no such thing.
// ECR deletes a manifest along with its last tag.
func (e *ECR) Delete(ctx context.Context, ref ociref.Ref) error {
	image := types.ImageIdentifier{ImageTag: &ref.Tag}
	if ref.Digest != "" {
		image = types.ImageIdentifier{ImageDigest: &ref.Digest}
	}
	input := &ecr.BatchDeleteImageInput{RegistryId: e.account, RepositoryName: &ref.Path, ImageIds: []types.ImageIdentifier{image}}
	out, err := e.client.BatchDeleteImage(ctx, input)
	if err != nil {
		return report.Remotef("cannot delete %s through ECR's API: %s", ref, quote(err)).
			Fix("check that the credentials are current and allow ecr:BatchDeleteImage")
	}
	for _, failure := range out.Failures {
		if failure.FailureCode == types.ImageFailureCodeImageNotFound {
			continue
		}
		reason := errors.New(string(failure.FailureCode))
		if failure.FailureReason != nil {
			reason = fmt.Errorf("%w: %s", reason, *failure.FailureReason)
		}
		return report.Remotef("ECR does not delete %s: %s", ref, quote(reason))
	}
	return nil
}
