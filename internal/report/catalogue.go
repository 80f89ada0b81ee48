package report

// Level says which severities the findings of a rule can have.
type Level string

// The levels, in the manual's words.
const (
	LevelError   Level = "error"
	LevelWarning Level = "warning"
	LevelEither  Level = "error or warning"
)

// RuleInfo is the catalogue's entry for a rule.
type RuleInfo struct {
	Rule  Rule
	Level Level
	// Skippable says whether check.skip and --skip take the rule.
	Skippable bool
	// Meaning is the rule's text in the manual, in Markdown.
	Meaning string
}

// SkippableRules returns the sorted names that check.skip and --skip take.
func SkippableRules() []string {
	return RuleNames(func(info RuleInfo) bool { return info.Skippable })
}

// RuleNames returns the sorted names of the rules that keep accepts.
func RuleNames(keep func(RuleInfo) bool) []string {
	var names []string
	for _, info := range catalogue {
		if keep(info) {
			names = append(names, string(info.Rule))
		}
	}
	return names
}

const skippable, notSkippable = true, false

// catalogue has every rule, sorted by name. To add one, declare its constant in
// rules.go, add a row here, and run make generate.
var catalogue = []RuleInfo{
	{RuleAnnotation, LevelEither, notSkippable,
		"An annotation is reserved or malformed, or one that fluxpack wrote cannot be read back."},
	{RuleArchive, LevelError, notSkippable,
		"An archive or an artifact's layer cannot be unpacked."},
	{RuleBase, LevelEither, notSkippable,
		"The checkout lacks the commit of `--base`. It is a warning if that commit has no config, or cannot be built."},
	{RuleBuild, LevelError, skippable,
		"Flux would fail to build a path, as on stray YAML or a missing reference."},
	{RuleCache, LevelEither, notSkippable,
		"The cache cannot be written. It is a warning where the run can do without."},
	{RuleCiphertext, LevelEither, skippable,
		"An encrypted value would be applied as it is; see [Secrets](secrets.md#what-reaches-the-decryptor)."},
	{RuleClean, LevelEither, notSkippable,
		"`clean` leaves a tag or a version that it was asked to delete, or cannot tell what is pinned; see [Cleaning](clean.md)."},
	{RuleCleanup, LevelWarning, notSkippable,
		"Temporary files were left behind."},
	{RuleComment, LevelEither, notSkippable,
		"The comment on a pull or merge request cannot be written."},
	{RuleConfig, LevelError, notSkippable,
		"The config has an unknown key, a wrong value or a contradiction."},
	{RuleConflict, LevelError, notSkippable,
		"Two different files land on one path, or cannot be merged."},
	{RuleContentTag, LevelWarning, notSkippable,
		"A content tag holds other content than its name says, so it is not used."},
	{RuleCopy, LevelEither, notSkippable,
		"`copy` cannot read a manifest, or cannot give it the tag that it needs."},
	{RuleCredentials, LevelError, notSkippable,
		"The credentials for a source or a cloud's registry are missing or unusable."},
	{RuleDeadlock, LevelEither, skippable,
		"Kustomizations or releases wait for each other. It is a warning if only a new cluster is stuck."},
	{RuleDelete, LevelEither, notSkippable,
		"Flux would delete or recreate objects. It is an error where a [guard](guards.md) refuses that."},
	{RuleDirty, LevelWarning, skippable,
		"A push ships files that are not as committed, so it [marks the artifact](publishing.md#uncommitted-files)."},
	{RuleDroppedMetadata, LevelEither, skippable,
		"A label is not a string, so Flux would apply the object with none of its labels."},
	{RuleDroppedObject, LevelEither, skippable,
		"Flux would pass over an object in silence, as when its name becomes empty."},
	{RuleEmpty, LevelEither, skippable,
		"An artifact has no file, a path builds no object or a split app's file holds none, so Flux would prune everything."},
	{RuleEncoding, LevelEither, skippable,
		"A file is UTF-16 or its name is decomposed Unicode. Unreadable text is an error."},
	{RuleOther, LevelError, notSkippable,
		"A failure that no other rule describes."},
	{RuleFileName, LevelError, notSkippable,
		"A path cannot be packed, or Flux could not unpack it."},
	{RuleFluxRelease, LevelError, notSkippable,
		"A release of Flux does not exist, is damaged, or is not the version asked for."},
	{RuleFork, LevelWarning, notSkippable,
		"A pull request with no secrets lacks its base commit and was denied access, so nothing was compared."},
	{RuleGitIgnored, LevelWarning, skippable,
		"A file that Git ignores ships."},
	{RuleHeld, LevelEither, notSkippable,
		"A rollback holds the tag, until `resume`; see [history](history.md)."},
	{RuleHelm, LevelEither, skippable,
		"A chart or its version does not exist, its schema refuses the values, or a template fails; see [Helm](helm.md)."},
	{RuleHistory, LevelEither, notSkippable,
		"The [history](history.md) of a tag cannot be read, or has nothing to go back to."},
	{RuleIgnorePattern, LevelWarning, skippable,
		"An ignore pattern has no effect."},
	{RuleImmutable, LevelEither, skippable,
		"The API server would refuse an update, since a field cannot be changed."},
	{RuleImport, LevelEither, notSkippable,
		"`import` cannot carry a Flux object, or one of its settings, into a config."},
	{RuleInit, LevelError, notSkippable,
		"`init` found nothing to write a config for."},
	{RuleInterrupted, LevelError, notSkippable,
		"A signal stopped the run."},
	{RuleInvalid, LevelEither, skippable,
		"The API server, or Flux itself, would refuse an object."},
	{RuleJobToken, LevelWarning, notSkippable,
		"A rendered Secret holds a CI job's token, which expires with the job."},
	{RuleKeptManifest, LevelWarning, notSkippable,
		"A published manifest is kept, though it lacks annotations or media types asked for."},
	{RuleKey, LevelError, notSkippable,
		"A key or trust root for signing or verifying is missing or unusable."},
	{RuleKeyless, LevelError, notSkippable,
		"Keyless signing lacks a setting, or Sigstore's answer does not verify."},
	{RuleLayer, LevelEither, notSkippable,
		"It is not clear which layer holds an artifact's files, a blob cannot be verified, or one that was lost has been uploaded again."},
	{RuleLayout, LevelError, notSkippable,
		"An OCI layout is damaged, or lacks what was asked for."},
	{RuleLeftBehind, LevelEither, notSkippable,
		"[`push --keep-going`](publishing.md#when-one-artifact-fails) went on without an artifact, or cannot tell what a root must keep of it."},
	{RuleLFSPointer, LevelWarning, skippable,
		"A file is a Git LFS pointer, which ships in place of its content."},
	{RuleLimit, LevelError, notSkippable,
		"An input is past one of the [limits](limits.md)."},
	{RuleLock, LevelEither, notSkippable,
		"The lock cannot be read or lacks a pin, or a pin can no longer be had. " +
			"A warning: it lacks the checksum of an edited version of Flux, or a tag differs from the commit or digest beside it."},
	{RuleMissingPath, LevelError, skippable,
		"A path is absent, is ignored, or is a file where a directory is needed."},
	{RuleNestedPath, LevelWarning, skippable,
		"One of an artifact's paths lies inside another."},
	{RuleNoNamespace, LevelEither, skippable,
		"Flux refuses an object unless its Kustomization has a `targetNamespace`."},
	{RuleNotFound, LevelEither, notSkippable,
		"A registry does not have the repository, tag or digest. " +
			"It is a warning where that can only be [presumed](registries.md#a-new-repository)."},
	{RuleOffline, LevelError, notSkippable,
		"The run needs the network, and `--offline` forbids it."},
	{RuleOlder, LevelEither, notSkippable,
		"A tag would go back to an earlier commit. `--allow-older` permits it."},
	{RuleOutput, LevelEither, notSkippable,
		"A result cannot be written, or would overwrite something else."},
	{RuleOverwrite, LevelEither, notSkippable,
		"A tag that is a whole version would get other content. `--allow-overwrite` permits it."},
	{RulePatch, LevelError, notSkippable,
		"A patch for Flux's own manifests is malformed."},
	{RulePinned, LevelEither, notSkippable,
		"A pinned artifact is missing, or a pin keeps a change from having its effect."},
	{RulePlainSecret, LevelEither, skippable,
		"A Secret's value or a private age key is readable; see [Secrets](secrets.md)."},
	{RulePreview, LevelEither, notSkippable,
		"A [preview](guides/previews.md) would take over objects of production. It is a warning for what the preview leaves out or shares."},
	{RulePrivateKey, LevelEither, skippable,
		"A file holds a private key or a kubeconfig's credential. It is an error under `version: 2`."},
	{RuleProvenance, LevelEither, notSkippable,
		"The checkout gives no source, revision or time, or `SOURCE_DATE_EPOCH` is invalid."},
	{RuleReference, LevelEither, skippable,
		"An object names one that no artifact holds. Also, and never skipped: an overlay's reference cannot be followed, " +
			"or a registry address is unusable."},
	{RuleRemote, LevelError, notSkippable,
		"A remote could not be reached, or denied or failed a request. Alone, it exits 3."},
	{RuleRemoteReference, LevelWarning, skippable,
		"The cluster would have to fetch a base or resource; see [`vendor`](overlays.md)."},
	{RuleRender, LevelEither, notSkippable,
		"Flux objects cannot be rendered or edited as asked."},
	{RuleReplacedSource, LevelEither, skippable,
		"Something still names a source that the artifact replaces, or a bootstrap replaces a file. " +
			"It is an error where Flux Operator would undo the move."},
	{RuleRollout, LevelEither, notSkippable,
		"A cluster failed to apply what [`wait`](wait.md) waited for, or never will. It is a warning for what was not waited for."},
	{RuleSharedObject, LevelEither, skippable,
		"Two Kustomizations of one cluster apply the same object."},
	{RuleSignature, LevelEither, notSkippable,
		"An artifact has no valid signature, or only one of the two formats works."},
	{RuleSkippedFile, LevelWarning, skippable,
		"Flux or an include passes over a file or a document, or a credential file is left out."},
	{RuleSOPSDecrypt, LevelEither, skippable,
		"Flux would fail to decrypt a file or a built object, or needs a field that is encrypted."},
	{RuleSOPSDecryption, LevelWarning, skippable,
		"A Kustomization that was not built reads an encrypted file, and has no `spec.decryption`."},
	{RuleSOPSMAC, LevelWarning, skippable,
		"An encrypted file was edited by hand. Flux still decrypts it."},
	{RuleSOPSRecipient, LevelError, skippable,
		"An encrypted file lacks one of `sops.recipients`, or a recipient is no public key."},
	{RuleSource, LevelError, notSkippable,
		"A source's address or selector is wrong, or its content cannot be read."},
	{RuleSplit, LevelEither, notSkippable,
		"`split` cannot move a file, or moves none."},
	{RuleSubstitution, LevelEither, skippable,
		"Flux would fail to substitute a variable, or the config has one that nothing fills in."},
	{RuleSymlink, LevelEither, notSkippable,
		"A symlink cannot be followed. It is a warning where a pattern only searches there."},
	{RuleTag, LevelEither, notSkippable,
		"A tag is missing or invalid, two artifacts would share it, or another run has moved it meanwhile."},
	{RuleTLS, LevelError, notSkippable,
		"A CA file or a client certificate cannot be used."},
	{RuleUnbuilt, LevelWarning, notSkippable,
		"`inspect` or `objects` cannot list a path's objects or an image."},
	{RuleUnchecked, LevelWarning, skippable,
		"Something can be known only in the cluster."},
	{RuleUnknownField, LevelEither, skippable,
		"Flux would drop a field in silence, and apply the rest of the object."},
	{RuleUnknownKind, LevelEither, skippable,
		"The cluster does not serve an object's kind, or not in that version."},
	{RuleUnreached, LevelWarning, skippable,
		"A manifest ships, but no path applies it."},
	{RuleUnreadable, LevelError, notSkippable,
		"The file system refuses to read a file or a directory."},
	{RuleUnsupportedFile, LevelEither, notSkippable,
		"An include meets a device, socket, pipe or Git submodule that was not fetched. Under `version: 1`, " +
			"one that a local checkout lacks is a warning."},
	{RuleUnusedPatch, LevelWarning, skippable,
		"A patch's target selects nothing, wherever the patch is used."},
	{RuleUnusedVariable, LevelWarning, skippable,
		"Nothing reads a key of `postBuild.substitute`."},
	{RuleUsage, LevelEither, notSkippable,
		"The command line is wrong, or a flag has no effect."},
	{RuleVendor, LevelError, notSkippable,
		"A remote reference is not a base or a file that can be vendored."},
}
