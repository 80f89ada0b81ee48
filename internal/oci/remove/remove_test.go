package remove

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
)

const (
	token = "hunter2-token"
	repo  = "acme/deploy/shop"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func getenv(pairs ...string) func(string) string {
	return func(name string) string {
		if i := slices.Index(pairs, name); i >= 0 {
			return pairs[i+1]
		}
		return ""
	}
}

func publish(r *registrytest.Registry, tags ...string) (digest string) {
	for _, tag := range tags {
		digest = r.Publish(repo, tag, map[string]string{"first": tags[0]})
	}
	return digest
}

// packagesAPI stands in for GitHub's, with an owner of that kind and two versions to a page. It gives a reader 404 for a deletion.
func packagesAPI(t *testing.T, r *registrytest.Registry, kind string, mayDelete bool) string {
	digests := r.Manifests(repo)
	versions := "/api/v3/" + kind + "/acme/packages/container/deploy%2Fshop/versions"
	return serve(t, func(w http.ResponseWriter, req *http.Request) {
		rest, isVersions := strings.CutPrefix(req.URL.EscapedPath(), versions)
		id, _ := strconv.Atoi(strings.TrimPrefix(rest, "/"))
		switch {
		case req.Header.Get("Authorization") != "Bearer "+token:
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = fmt.Fprintf(w, `{"message": "Bad credentials: %s"}`, req.Header.Get("Authorization"))
		case isVersions && req.Method == http.MethodGet:
			var all []string
			for i, digest := range digests {
				if r.Digest(repo, digest) != "" {
					all = append(all, fmt.Sprintf(`{"id": %d, "name": %q}`, i+1, digest))
				}
			}
			page, _ := strconv.Atoi(req.FormValue("page"))
			_, _ = fmt.Fprintf(w, "[%s]", strings.Join(all[min(len(all), 2*page-2):min(len(all), 2*page)], ","))
		case isVersions && mayDelete && id > 0 && r.Remove(repo, digests[id-1]):
			w.WriteHeader(http.StatusNoContent)
		default:
			http.NotFound(w, req)
		}
	}) + "/api/v3"
}

func TestGitHub(t *testing.T) {
	for _, c := range []struct {
		name, kind, credentials, jobToken string
		mayDelete                         bool
		problem                           string
	}{
		{"an organisation's, with the registry's login", "orgs", "ci:" + token, "other", true, ""},
		{"a user's, with the job's token", "users", "", token, true, ""},
		{"a token that only reads", "orgs", "", token, false, "answered 404"},
		{"a wrong token", "orgs", "ci:hunter2-wrong", "", true, "401 Bad credentials"},
		{"no token", "orgs", "", "", true, "needs a token"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := registrytest.Start(t, registrytest.Like(registrytest.GHCR))
			for i := range 5 {
				publish(r, fmt.Sprint("v", i))
			}
			all := r.Manifests(repo)
			remover := New(Options{
				Registry: registry.New(registry.Options{Hosts: map[string]registry.Host{r.Host: {Credentials: c.credentials}}}),
				Getenv:   getenv("GITHUB_API_URL", packagesAPI(t, r, c.kind, c.mayDelete), "GITHUB_TOKEN", c.jobToken),
			})
			last := r.Repository(repo).WithDigest(all[4])
			err := remover.Manifest(t.Context(), last, nil)
			if c.problem != "" {
				text := fmt.Sprint(err)
				if !strings.Contains(text, c.problem) || strings.Contains(text, "hunter2") || len(r.Manifests(repo)) != 5 {
					t.Fatalf("got %v, and %d manifests", err, len(r.Manifests(repo)))
				}
				return
			}
			// Someone else deletes one that the API has listed.
			r.Remove(repo, all[3])
			err = errors.Join(err, remover.Manifest(t.Context(), last, nil), remover.Manifest(t.Context(), last.WithDigest(all[3]), nil))
			if got := r.Manifests(repo); err != nil || !slices.Equal(got, all[:3]) {
				t.Fatalf("got %v, and %q of %q", err, got, all)
			}
			if err := remover.Tag(t.Context(), last.WithTag("v0"), r.Digest(repo, "v0")); !errors.Is(err, ErrCannotUntag) {
				t.Errorf("removing a tag gave %v", err)
			}
		})
	}
}

func TestWhichGitHubManagesAHost(t *testing.T) {
	const cloud, enterprise = "https://api.github.com", "https://git.example.com/api/v3"
	onCloud := getenv("GITHUB_SERVER_URL", "https://github.com", "GITHUB_API_URL", cloud)
	onEnterprise := getenv("GITHUB_SERVER_URL", "https://git.example.com", "GITHUB_API_URL", enterprise)
	for _, c := range []struct {
		host   string
		getenv func(string) string
		want   string
	}{
		{"ghcr.io", getenv(), cloud},
		{"ghcr.io", onCloud, cloud},
		{"ghcr.io", onEnterprise, cloud},
		{"containers.git.example.com", onEnterprise, enterprise},
		{"containers.git.example.com", onCloud, "<nil>"},
		{"registry.example.com", onCloud, "<nil>"},
		{"127.0.0.1:5000", onCloud, "<nil>"},
		{"ghcr.io", getenv("GITHUB_API_URL", "http://api.example.com"), "<nil>"},
	} {
		if got := fmt.Sprint(New(Options{Getenv: c.getenv}).githubAPI(c.host)); got != c.want {
			t.Errorf("%s with %s: got %s, want %s", c.host, c.getenv("GITHUB_API_URL"), got, c.want)
		}
	}
}

func TestECR(t *testing.T) {
	for _, c := range []struct{ host, account, region string }{
		{"123456789012.dkr.ecr.eu-west-1.amazonaws.com", "123456789012", "eu-west-1"},
		{"registry.example.com", "", "us-west-2"},
	} {
		t.Run(c.host, func(t *testing.T) {
			profile := registrytest.ECR
			profile.Deletion.ByDigest = profile.Deletion.ByTag
			r := registrytest.Start(t, registrytest.Like(profile))
			kept, doomed := publish(r, "latest", "pr-1"), publish(r, "old")
			endpoint := serve(t, func(w http.ResponseWriter, req *http.Request) {
				var input struct {
					RegistryID, RepositoryName string
					ImageIDs                   []struct{ ImageTag, ImageDigest string }
				}
				err := json.NewDecoder(req.Body).Decode(&input)
				isSigned := strings.Contains(req.Header.Get("Authorization"), "/"+c.region+"/ecr/")
				isDeletion := strings.HasSuffix(req.Header.Get("X-Amz-Target"), ".BatchDeleteImage")
				if err != nil || !isSigned || !isDeletion || input.RegistryID != c.account {
					t.Errorf("got %+v, %v, with %v", input, err, req.Header)
				}
				switch image := input.ImageIDs[0]; {
				case image.ImageDigest == kept:
					_, _ = fmt.Fprint(w, `{"failures": [{"failureCode": "ImageReferencedByManifestList", "failureReason": "in use"}]}`)
				case r.Remove(input.RepositoryName, image.ImageTag+image.ImageDigest):
					_, _ = fmt.Fprint(w, `{}`)
				default:
					_, _ = fmt.Fprint(w, `{"failures": [{"failureCode": "ImageNotFound"}]}`)
				}
			})
			for name, value := range map[string]string{
				"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_EC2_METADATA_DISABLED": "true",
				"AWS_ENDPOINT_URL_ECR": endpoint, "AWS_REGION": "us-west-2", "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": token,
				"AWS_PROFILE": "", "DOCKER_CONFIG": t.TempDir(),
			} {
				t.Setenv(name, value)
			}
			client := registry.New(registry.Options{Dial: r.Dial, Hosts: map[string]registry.Host{c.host: {PlainHTTP: true}}})
			remover := New(Options{Registry: client, Getenv: getenv(), OnAWS: func(string) bool { return c.account == "" }})
			at := r.Repository(repo)
			at.Host = c.host

			err := errors.Join(
				remover.Tag(t.Context(), at.WithTag("pr-1"), kept),
				remover.Manifest(t.Context(), at.WithDigest(doomed), []string{"old"}),
				remover.Manifest(t.Context(), at.WithDigest(doomed), []string{"old"}),
			)
			if tags := r.Tags(repo); err != nil || len(tags) != 1 || tags["latest"] != kept {
				t.Errorf("got %v, and the tags %v", err, tags)
			}
			if err := remover.Manifest(t.Context(), at.WithDigest(kept), nil); !strings.Contains(fmt.Sprint(err), "ManifestList: in use") {
				t.Errorf("a refusal gave %v", err)
			}
		})
	}
}

func TestOCIAPIIsNotBelieved(t *testing.T) {
	off := registrytest.GHCR.Deletion.ByDigest
	inUse := registrytest.Refusal{Status: http.StatusBadRequest, Code: "GOOGLE_MANIFEST_DANGLING_TAG"}
	for _, c := range []struct {
		name     string
		deletion registrytest.Deletion
		// pretends, unless 0, is the status of every deletion, which then does nothing.
		pretends int
		problem  string
	}{
		{"tags must go first", registrytest.Deletion{OfTagged: inUse}, 0, ""},
		{"deletion is off", registrytest.Deletion{ByTag: off, ByDigest: off}, 0, "405"},
		{"it accepts and does nothing", registrytest.Deletion{}, http.StatusAccepted, "still serves"},
		{"it has no such route", registrytest.Deletion{}, http.StatusNotFound, "still serves"},
	} {
		r := registrytest.Start(t, registrytest.Like(registrytest.Profile{Deletion: c.deletion}))
		r.SetHook(registrytest.When(
			func(req *http.Request) bool { return c.pretends != 0 && req.Method == http.MethodDelete },
			func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(c.pretends) }))
		ref := r.Repository(repo).WithDigest(publish(r, "a", "b"))
		err := New(Options{Registry: registry.New(registry.Options{}), Getenv: getenv()}).Manifest(t.Context(), ref, []string{"a", "b"})
		isGone := len(r.Manifests(repo)) == 0
		if isGone != (c.problem == "") || isGone != (err == nil) || !strings.Contains(fmt.Sprint(err), c.problem) {
			t.Errorf("%s: got %v, and the tags %v", c.name, err, r.Tags(repo))
		}
	}
}
