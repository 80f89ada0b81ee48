package registrytest

import (
	"net/http"

	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Profile is how a hosted registry departs from distribution 3, which the zero value
// behaves as. Each is written from that registry's manual or source. None was recorded from the real service.
type Profile struct {
	// Name is one word in lower case.
	Name string
	// Basic says that it takes the password with every request, and has no token service.
	Basic bool
	// Referrers says that it has the referrers API.
	Referrers bool
	// ConfigTypes, unless nil, are the only ones that it accepts.
	ConfigTypes []string

	// MustExist says that a repository takes no write before Registry.Create.
	MustExist bool
	// CreatesOnLogin says that asking for a token with the right to push creates the repository.
	CreatesOnLogin bool
	// HidesMissingRepository is the status that it reads a missing repository with, in place of 404.
	HidesMissingRepository int
	// HidesMissingManifest says that it reads a missing manifest with 403.
	HidesMissingManifest bool
	// ListAction is what a token needs to list tags, in place of pull.
	ListAction string
	// DeleteAction is what a token needs to delete, in place of push.
	DeleteAction string

	// PageSize is the most tags on one page. RefusesLargerPage makes it an error to ask for more.
	PageSize          int
	RefusesLargerPage bool
	// TagsPerManifest is the most tags that one manifest may have.
	TagsPerManifest int
	// WritesPerSecond limits the writes of manifests, once Throttled turns that on.
	WritesPerSecond int

	Deletion Deletion
}

// Deletion is what DELETE on a manifest does. By default a tag goes alone, and a digest takes its tags along.
type Deletion struct {
	// ByTag and ByDigest, where set, refuse every request of that form.
	ByTag, ByDigest Refusal
	// OfChild, where set, refuses to delete a manifest that an index names.
	OfChild Refusal
	// OfTagged, where set, refuses to delete a manifest that has a tag.
	OfTagged Refusal
	// TakesChildren says that an index takes along those of its manifests that have no tag and no other index.
	TakesChildren bool
	// TakesSignatures says that a manifest takes along its referrers and its legacy signature.
	TakesSignatures bool
	// OnlyTags says that a manifest lives for as long as a tag holds it or an index that names it. Deleting a
	// digest removes its tags, and is answered 404 if it has none. One that never had a tag stays.
	OnlyTags bool
}

// Refusal is an error in the registry's format. The zero value refuses nothing.
type Refusal struct {
	Status        int
	Code, Message string
}

// write answers with the refusal, and reports whether there is one.
func (f Refusal) write(w http.ResponseWriter) bool {
	if f.Status != 0 {
		Refuse(w, f.Status, f.Code, f.Message)
	}
	return f.Status != 0
}

var unsupported = Refusal{http.StatusMethodNotAllowed, "UNSUPPORTED", "The operation is unsupported."}

// The hosted registries.
var (
	// ECR is Amazon's Elastic Container Registry.
	ECR = Profile{
		Name: "ecr", Basic: true, Referrers: true, MustExist: true, PageSize: 1000, RefusesLargerPage: true,
		TagsPerManifest: 1000, WritesPerSecond: 10,
		Deletion: Deletion{ByTag: unsupported, OfChild: Refusal{http.StatusBadRequest, "UNSUPPORTED", "image referenced by a manifest list"}},
	}
	// GHCR is GitHub's Container registry.
	GHCR = Profile{Name: "ghcr", PageSize: 1000, Deletion: Deletion{ByTag: unsupported, ByDigest: unsupported}}
	// GitLab is its container registry with the metadata database, as on gitlab.com.
	GitLab = Profile{
		Name: "gitlab", CreatesOnLogin: true, DeleteAction: "delete",
		ConfigTypes: []string{FluxConfig, string(types.OCIConfigJSON), string(types.DockerConfigJSON)},
		Deletion:    Deletion{OfChild: Refusal{http.StatusConflict, "MANIFEST_REFERENCED", "manifest referenced by a manifest list"}},
	}
	// Harbor is a project with no policy. ImmutableTags and SignedOnly add two.
	Harbor = Profile{
		Name: "harbor", Referrers: true, DeleteAction: "delete",
		Deletion: Deletion{
			ByTag:         Refusal{http.StatusBadRequest, "UNSUPPORTED", "unsupported digest"},
			OfChild:       Refusal{http.StatusPreconditionFailed, "VIOLATE_FOREIGN_KEY_CONSTRAINT", "the artifact is referenced by others"},
			TakesChildren: true, TakesSignatures: true,
		},
	}
	// Quay is as a robot account sees it.
	Quay = Profile{
		Name: "quay", Referrers: true, CreatesOnLogin: true, HidesMissingRepository: http.StatusUnauthorized, PageSize: 100,
		Deletion: Deletion{OnlyTags: true},
	}
	// ACR is Azure Container Registry.
	ACR = Profile{
		Name: "acr", Referrers: true, ListAction: "metadata_read", DeleteAction: "delete", PageSize: 1000,
		Deletion: Deletion{ByTag: unsupported},
	}
	// Artifactory is a local repository of the type OCI, at the worst that is reported of it.
	Artifactory = Profile{Name: "artifactory", Referrers: true, HidesMissingRepository: http.StatusForbidden, HidesMissingManifest: true}
	// DockerHub has no limit on pulls here.
	DockerHub = Profile{
		Name: "dockerhub", Referrers: true, CreatesOnLogin: true, HidesMissingRepository: http.StatusUnauthorized, DeleteAction: "delete",
		Deletion: Deletion{ByTag: unsupported, OfChild: stillReferenced, OfTagged: stillReferenced},
	}

	stillReferenced = Refusal{http.StatusForbidden, "DENIED", "the manifest is still referenced by a tag or an image"}
)

// Profiles returns all of the hosted registries.
func Profiles() []Profile {
	return []Profile{ECR, GHCR, GitLab, Harbor, Quay, ACR, Artifactory, DockerHub}
}

// Like makes the registry behave as p. It demands a login only with Account, and what p says of tokens needs one.
func Like(p Profile) Option {
	return func(r *Registry) {
		r.profile, r.bearer, r.configTypes = p, !p.Basic, p.ConfigTypes
		if p.Referrers {
			ReferrersAPI()(r)
		}
	}
}

// Throttled enforces the rate limit of the profile that Like has chosen. It takes the place of any hook.
func Throttled() Option {
	return func(r *Registry) {
		if rate := r.profile.WritesPerSecond; rate > 0 {
			r.hook = When(IsManifestWrite, RateLimit(TokenBucket(float64(rate), rate), ""))
		}
	}
}

// Account adds one that may push and delete, and that logs in as the profile says.
func Account(user, password string) Option { return BasicAuth(user, password) }

// SignedOnly refuses to serve a manifest that neither has a signature nor is one, as
// Harbor does in a project that allows only what cosign has signed.
func SignedOnly() Option { return func(r *Registry) { r.signedOnly = true } }
