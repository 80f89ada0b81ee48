package rig

import (
	"context"
	"crypto/rand"
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

const limitedIdentities = `{"identities": [
  {"name": "rig", "actions": ["Admin"], "credentials": [{"accessKey": "rig", "secretKey": %q}]},
  {"name": "team", "actions": ["Read:gitops/%[2]s/*", "List:gitops/%[2]s/*"], "credentials": [{"accessKey": %q, "secretKey": %q}]}
]}`

// LimitedS3 is a SeaweedFS with the bucket gitops, which keeps versions. Its
// keys may only list and read one prefix.
type LimitedS3 struct {
	Endpoint, AccessKey, SecretKey string
	Bucket
}

// StartLimitedS3 starts a server for one test.
func (r *Rig) StartLimitedS3(t testing.TB, prefix string) LimitedS3 {
	t.Helper()
	g, port, admin := r.newGroup(t), freePort(), rand.Text()
	s := LimitedS3{Endpoint: "http://" + loopback + ":" + port, AccessKey: rand.Text(), SecretKey: rand.Text()}
	s.Bucket = Bucket{Name: "gitops", client: s3.New(s3.Options{
		BaseEndpoint: &s.Endpoint,
		Region:       "us-east-1",
		UsePathStyle: true,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "rig", SecretAccessKey: admin}, nil
		}),
	})}
	must(t, g.write("s3.json", fmt.Sprintf(limitedIdentities, admin, prefix, s.AccessKey, s.SecretKey)))
	args := []string{
		"server", "-dir=.", "-ip=" + loopback, "-master.telemetry=false",
		"-s3", "-s3.config=s3.json", "-s3.port=" + port, "-s3.port.iceberg=0",
		"-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock",
		"-volume.max=100", "-master.volumeSizeLimitMB=64", "-volume.minFreeSpace=64MiB",
		"-master.port=" + freePort(), "-volume.port=" + freePort(), "-filer.port=" + freePort(),
	}
	for _, service := range []string{"master", "volume", "filer", "s3"} {
		port := freePort()
		args = append(args, "-"+service+".port.grpc="+port)
		g.removeOnStop("/tmp/seaweedfs-" + service + "-grpc-" + port + ".sock")
	}
	_, err := g.start(t.Context(), server{program: "weed", args: args, ready: func(ctx context.Context) error {
		_, err := s.client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &s.Name})
		return err
	}})
	must(t, err)
	_, err = s.client.PutBucketVersioning(t.Context(), &s3.PutBucketVersioningInput{
		Bucket:                  &s.Name,
		VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
	})
	must(t, err)
	return s
}
