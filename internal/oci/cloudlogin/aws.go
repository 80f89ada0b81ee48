package cloudlogin

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecrpublic"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"github.com/awslabs/amazon-ecr-credential-helper/ecr-login/api"

	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/report"
)

// publicRegion is where ECR Public hands out its tokens.
const publicRegion = "us-east-1"

func loginAWS(ctx context.Context, origin url.URL, _ http.RoundTripper) (registry.Account, error) {
	target, err := api.ExtractRegistry(origin.Host)
	if err != nil {
		target = &api.Registry{Service: api.ServiceECR} // a proxy or a custom name, in the environment's region
	}
	if target.Service == api.ServiceECRPublic {
		target.Region = publicRegion
	}
	cfg, err := awsConfig(ctx, origin.Host, target.Region)
	if err != nil {
		return registry.Account{}, err
	}
	var account registry.Account
	if target.Service == api.ServiceECRPublic {
		account, err = publicAccount(ctx, cfg)
	} else {
		account, err = privateAccount(ctx, cfg, origin.Host, target.FIPS)
	}
	if err != nil {
		return account, failed("AWS", origin.Host, err).
			Fix("check that the credentials are current and allow %s:GetAuthorizationToken", target.Service)
	}
	return account, nil
}

// awsConfig returns a configuration with a region and working credentials.
func awsConfig(ctx context.Context, host, region string) (aws.Config, error) {
	const remedy = "export AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, choose a profile with AWS_PROFILE, or give this job a role"
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(region), config.WithLogger(logging.Nop{}))
	if err != nil {
		return cfg, missing("AWS", host, err).Fix(remedy)
	}
	if cfg.Region == "" {
		return cfg, report.Errorf(report.RuleCredentials, report.Place{}, "the name of registry %s does not tell its AWS region", host).
			Fix("use ACCOUNT.dkr.ecr.REGION.amazonaws.com, or export AWS_REGION")
	}
	if _, err = cfg.Credentials.Retrieve(ctx); err == nil {
		return cfg, nil
	}
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		err = errors.New("the profile's credential_process failed") // the SDK's text holds its output
	}
	// Instance metadata is the last resort, so its failure means that nothing was set up.
	if call, ok := errors.AsType[*smithy.OperationError](err); ok && call.ServiceID != "ec2imds" {
		return cfg, failed("AWS", host, err).Fix("check the role's trust policy, or sign in again")
	}
	return cfg, missing("AWS", host, err).Fix(remedy)
}

func ecrClient(cfg aws.Config, host string, fips bool) *ecr.Client {
	return ecr.NewFromConfig(cfg, func(o *ecr.Options) {
		if o.BaseEndpoint != nil {
			return // the SDK refuses variants of an endpoint that the user chose
		}
		if fips {
			o.EndpointOptions.UseFIPSEndpoint = aws.FIPSEndpointStateEnabled
		}
		if strings.Contains(host, ".dkr-ecr") {
			o.EndpointOptions.UseDualStackEndpoint = aws.DualStackEndpointStateEnabled
		}
	})
}

func privateAccount(ctx context.Context, cfg aws.Config, host string, fips bool) (registry.Account, error) {
	out, err := ecrClient(cfg, host, fips).GetAuthorizationToken(ctx, &ecr.GetAuthorizationTokenInput{})
	if err != nil {
		return registry.Account{}, err
	}
	if len(out.AuthorizationData) == 0 {
		return registry.Account{}, errNoToken
	}
	return decodeECR(out.AuthorizationData[0].AuthorizationToken, out.AuthorizationData[0].ExpiresAt)
}

func publicAccount(ctx context.Context, cfg aws.Config) (registry.Account, error) {
	out, err := ecrpublic.NewFromConfig(cfg).GetAuthorizationToken(ctx, &ecrpublic.GetAuthorizationTokenInput{})
	if err != nil {
		return registry.Account{}, err
	}
	if out.AuthorizationData == nil {
		return registry.Account{}, errNoToken
	}
	return decodeECR(out.AuthorizationData.AuthorizationToken, out.AuthorizationData.ExpiresAt)
}

// decodeECR reads a token, which is user:password in base64.
func decodeECR(token *string, expires *time.Time) (registry.Account, error) {
	pair, err := base64.StdEncoding.DecodeString(aws.ToString(token))
	user, password, ok := strings.Cut(string(pair), ":")
	if err != nil || !ok {
		return registry.Account{}, errNoToken
	}
	return registry.Account{User: user, Password: password, Expires: aws.ToTime(expires)}, nil
}
