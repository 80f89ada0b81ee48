package registry_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
)

func startHosted(t *testing.T, p registrytest.Profile) (*registrytest.Registry, *registry.Client) {
	t.Helper()
	reg := registrytest.Start(t, registrytest.Like(p), registrytest.Account("ci", "s3cret"))
	return reg, connect(reg, reg.Host, registry.Host{Credentials: "ci:s3cret"})
}

func TestAllTagsAreListedOnEveryProfile(t *testing.T) {
	for _, p := range registrytest.Profiles() {
		reg, c := startHosted(t, p)
		for i := range 1001 {
			reg.Publish("app", fmt.Sprint("v", i), nil, files)
		}
		if tags, err := c.Tags(t.Context(), reg.Repository("app")); err != nil || len(tags) != 1001 {
			t.Errorf("%s: %d tags, %v", p.Name, len(tags), err)
		}
		if p.ListAction != "" && !slices.Contains(reg.Scopes(), "repository:app:"+p.ListAction) {
			t.Errorf("%s: the scopes were %q", p.Name, reg.Scopes())
		}
	}
}

func TestTooManyTagsIsNoDenial(t *testing.T) {
	reg, c := startHosted(t, registrytest.ECR)
	for i := range registrytest.ECR.TagsPerManifest {
		reg.Publish("app", fmt.Sprint("v", i), nil, files)
	}
	m, err := c.Manifest(t.Context(), reg.Repository("app").WithTag("v0"))
	if err != nil {
		t.Fatal(err)
	}
	err = c.PutManifest(t.Context(), latest(reg.Host, "app"), m.MediaType, m.Raw)
	wantError(t, err, remote, "as many tags as the registry allows", "'1000'", "fluxpack clean --tag")
	if !errors.Is(err, registry.ErrTooManyTags) || registry.IsHostWide(err) {
		t.Errorf("got %#v", err)
	}
}

func TestAbsenceIsPresumedOnlyUntilTheRepositoryIsSeen(t *testing.T) {
	reg, c := startHosted(t, registrytest.Artifactory)
	ctx, repo := t.Context(), reg.Repository("app")
	_, err := c.Tags(ctx, repo)
	wantError(t, err, remote, "403")

	_, lookupErr := c.Lookup(ctx, repo, "latest")
	_, listErr := c.Tags(ctx, repo)
	if !errors.Is(lookupErr, registry.ErrNotFound) || !errors.Is(listErr, registry.ErrNotFound) || len(c.Warnings()) != 1 {
		t.Fatalf("got %v, then %v, with %v", lookupErr, listErr, c.Warnings())
	}

	if err := writeAndRead(ctx, c, repo.WithTag("v1")); err != nil || c.Warnings() != nil {
		t.Fatalf("got %v, with %v", err, c.Warnings())
	}
	reg.SetHook(registrytest.When(pathHas("/app/"), refuse(http.StatusForbidden, "DENIED", "no")))
	_, err = c.Lookup(ctx, repo, "latest")
	wantError(t, err, remote, "403")
}

func TestPusherTakesUnauthorizedForNo(t *testing.T) {
	reg := registrytest.Start(t, registrytest.Like(registrytest.Quay), registrytest.Reader("viewer", "s3cret"))
	_, err := connect(reg, reg.Host, registry.Host{Credentials: "viewer:s3cret"}).Lookup(t.Context(), reg.Repository("app"), "latest")
	wantError(t, err, remote, "401")
}
