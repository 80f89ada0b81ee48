package rig

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// S3 is a SeaweedFS server that accepts one pair of keys.
type S3 struct {
	Endpoint, AccessKey, SecretKey string

	client *s3.Client
}

const s3Identities = `{"identities": [{"name": "rig", "actions": ["Admin"], "credentials": [{"accessKey": %q, "secretKey": %q}]}]}`

func startS3(ctx context.Context, g *group) (*S3, error) {
	port := freePort()
	s := &S3{Endpoint: "http://" + loopback + ":" + port, AccessKey: rand.Text(), SecretKey: rand.Text()}
	s.client = s3.New(s3.Options{
		BaseEndpoint: &s.Endpoint,
		Region:       "us-east-1",
		UsePathStyle: true,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: s.AccessKey, SecretAccessKey: s.SecretKey}, nil
		}),
	})
	if err := errors.Join(
		g.write("s3.json", fmt.Sprintf(s3Identities, s.AccessKey, s.SecretKey)),
		os.Mkdir(filepath.Join(g.dir, "s3"), 0o700),
	); err != nil {
		return nil, err
	}
	args := []string{
		"server", "-dir=s3", "-ip=" + loopback, "-master.telemetry=false",
		"-s3", "-s3.config=s3.json", "-s3.port=" + port, "-s3.port.iceberg=0",
		"-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock",
		// Every bucket takes volumes of its own, so there must be many, and small ones.
		"-volume.max=1000", "-master.volumeSizeLimitMB=64", "-volume.minFreeSpace=64MiB",
	}
	for _, service := range []string{"master", "volume", "filer"} {
		args = append(args, "-"+service+".port="+freePort())
	}
	for _, service := range []string{"master", "volume", "filer", "s3"} {
		port := freePort()
		args = append(args, "-"+service+".port.grpc="+port)
		// No flag moves these sockets out of /tmp.
		g.removeOnStop("/tmp/seaweedfs-" + service + "-grpc-" + port + ".sock")
	}
	_, err := g.start(ctx, server{program: "weed", args: args, ready: func(ctx context.Context) error {
		_, err := s.client.ListBuckets(ctx, &s3.ListBucketsInput{})
		return err
	}})
	return s, err
}

// Bucket is a bucket of the S3 server.
type Bucket struct {
	Name   string
	client *s3.Client
}

// NewBucket creates a bucket that no other test uses.
func (s *S3) NewBucket(t testing.TB) Bucket {
	t.Helper()
	b := Bucket{Name: uniqueName(t), client: s.client}
	_, err := s.client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &b.Name})
	must(t, err)
	return b
}

// Put uploads objects by key. A key that ends in a slash is a folder marker.
func (b Bucket) Put(t testing.TB, objects Files) {
	t.Helper()
	for key, content := range objects {
		_, err := b.client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &b.Name, Key: &key, Body: strings.NewReader(content)})
		must(t, err)
	}
}
