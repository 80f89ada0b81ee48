package registrytest

import "bytes"

// LoseBlobs forgets all blobs of a repository and keeps its manifests, as a faulty garbage collection does.
func (r *Registry) LoseBlobs(repo string) {
	r.eachBlob(repo, func(key blobKey, _ []byte) { r.blobs.Delete(key) })
}

// DamageBlobs changes the bytes of all blobs of a repository, and keeps their sizes.
func (r *Registry) DamageBlobs(repo string) {
	r.eachBlob(repo, func(key blobKey, data []byte) { r.blobs.Store(key, bytes.Repeat([]byte{'x'}, len(data))) })
}

func (r *Registry) eachBlob(repo string, visit func(blobKey, []byte)) {
	for key, value := range r.blobs.Range {
		if key := key.(blobKey); key.repo == repo {
			visit(key, value.([]byte))
		}
	}
}
