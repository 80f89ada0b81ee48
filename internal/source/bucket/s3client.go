package bucket

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// defaultRegion is the one that servers without regions expect in a signature.
const defaultRegion = "us-east-1"

func openS3(ctx context.Context, spec config.Source, env driver.Env, where location) (cloud, error) {
	keys, err := s3Keys(spec.Auth, env)
	if err != nil {
		return nil, err
	}
	rt, err := env.Transport(cmp.Or(spec.CAFile, env.Getenv("AWS_CA_BUNDLE")), spec.Of("caFile"))
	if err != nil {
		return nil, err
	}
	// The credential chain keeps the SDK's own HTTP client, which gives up
	// quickly where there is no metadata service.
	cfg, err := awsconfig.LoadDefaultConfig(ctx,
		awsconfig.WithLogger(logging.Nop{}),
		awsconfig.WithRegion(spec.Region),
		awsconfig.WithDefaultRegion(defaultRegion),
		awsconfig.WithCredentialsProvider(keys),
	)
	if err != nil {
		return nil, report.Errorf(report.RuleCredentials, spec.Of("bucket"), "reading the AWS settings: %w", err)
	}
	// A public bucket needs no credentials. Why the chain found none is not
	// kept: the SDK's error can quote the output of a credential helper.
	_, err = cfg.Credentials.Retrieve(ctx)
	anonymous := err != nil

	client := s3.NewFromConfig(cfg, func(o *s3.Options) {
		if spec.Endpoint != "" {
			o.BaseEndpoint = &spec.Endpoint
		}
		o.Credentials = withoutLineBreaks(cfg.Credentials)
		if anonymous {
			o.Credentials = aws.AnonymousCredentials{}
		}
		speakTo(o)
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0 // the transport retries
		o.HTTPClient = newClient(rt)
	})
	s := &s3Service{access: access{location: where}, client: client, server: aws.ToString(client.Options().BaseEndpoint), region: cfg.Region}
	if anonymous {
		s.login = "no usable AWS credentials were found; log in, or set auth.accessKeyEnv and auth.secretKeyEnv"
	}
	return s, nil
}

// withoutLineBreaks does for the SDK's own variables what Env.Secret does for named ones.
func withoutLineBreaks(from aws.CredentialsProvider) aws.CredentialsProviderFunc {
	return func(ctx context.Context) (aws.Credentials, error) {
		c, err := from.Retrieve(ctx)
		if err != nil {
			return aws.Credentials{}, errNoRenewal
		}
		for _, value := range []*string{&c.AccessKeyID, &c.SecretAccessKey, &c.SessionToken} {
			*value = strings.TrimRight(*value, "\r\n")
		}
		return c, nil
	}
}

// s3Keys returns the credentials that auth names, or nil to use the SDK's chain.
func s3Keys(auth config.Auth, env driver.Env) (aws.CredentialsProvider, error) {
	if auth.AccessKeyEnv == "" {
		return nil, nil
	}
	id, idErr := env.Secret(auth.AccessKeyEnv, auth.Of("accessKeyEnv"))
	secret, secretErr := env.Secret(auth.SecretKeyEnv, auth.Of("secretKeyEnv"))
	var token string
	var tokenErr error
	if auth.SessionTokenEnv != "" {
		token, tokenErr = env.Secret(auth.SessionTokenEnv, auth.Of("sessionTokenEnv"))
	}
	if err := errors.Join(idErr, secretErr, tokenErr); err != nil {
		return nil, err
	}
	return credentials.NewStaticCredentialsProvider(id, secret, token), nil
}
