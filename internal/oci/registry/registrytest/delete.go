package registrytest

import "net/http"

var unknownManifest = Refusal{http.StatusNotFound, "MANIFEST_UNKNOWN", "manifest unknown"}

// serveDelete answers DELETE on a tag or a digest.
func (r *Registry) serveDelete(w http.ResponseWriter, name, identifier string) {
	r.store.with(name, func(repo *repository) {
		rules, digest := r.profile.Deletion, repo.resolve(identifier)
		if rules.refusal(repo, identifier).write(w) {
			return
		}
		switch {
		case !isDigest(identifier):
			r.store.remove(repo, identifier)
		case rules.OnlyTags:
			for _, tag := range repo.tagsOf(digest) {
				r.store.remove(repo, tag)
			}
		default:
			r.removeManifest(repo, digest)
		}
		if rules.OnlyTags {
			r.removeOrphan(repo, digest)
		}
		w.WriteHeader(http.StatusAccepted)
	})
}

func (d Deletion) refusal(repo *repository, identifier string) Refusal {
	byDigest, tagged := isDigest(identifier), len(repo.tagsOf(identifier)) > 0
	switch {
	case !byDigest && d.ByTag.Status != 0:
		return d.ByTag
	case byDigest && d.ByDigest.Status != 0:
		return d.ByDigest
	case repo.resolve(identifier) == "", byDigest && d.OnlyTags && !tagged:
		return unknownManifest
	case d.OfChild.Status != 0 && repo.isChild(identifier):
		return d.OfChild
	case tagged:
		return d.OfTagged
	}
	return Refusal{}
}

// removeManifest deletes a manifest and what the profile has it take along.
func (r *Registry) removeManifest(repo *repository, digest string) {
	rules, children, signatures := r.profile.Deletion, repo.manifests[digest].Manifests, repo.signatures(digest)
	r.store.remove(repo, digest)
	if rules.TakesSignatures {
		for _, signature := range signatures {
			r.removeManifest(repo, signature)
		}
	}
	if rules.TakesChildren || rules.OnlyTags {
		for _, child := range children {
			r.removeOrphan(repo, child.Digest.String())
		}
	}
}

// removeOrphan deletes a manifest if no tag holds it and no index names it.
func (r *Registry) removeOrphan(repo *repository, digest string) {
	if len(repo.tagsOf(digest)) == 0 && !repo.isChild(digest) {
		r.removeManifest(repo, digest)
	}
}
