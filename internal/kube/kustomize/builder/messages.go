package builder

import (
	"regexp"
	"slices"
	"strings"
)

const (
	identityRemedy = "give each document an apiVersion, a kind and a metadata.name, or leave the file out"
	helmRemedy     = "use a HelmRelease, or render the chart before packing"
	cycleRemedy    = "remove the reference, or move the base to a directory beside those that use it"
	crashMessage   = "kustomize crashes on this input"
	crashRemedy    = "look for a field of the wrong type, or one that is missing"
)

// objectID matches kustomize's Kind.version.group/name.namespace.
const objectID = `(\w+)\.[^/\s]*/([^\s"\\;]+)\.([^\s"\\;.:]+)`

var (
	duplicateID       = regexp.MustCompile(`already registered id: ` + objectID)
	namespaceConflict = regexp.MustCompile(`produces ID conflict: .*?"kind\\*":\\*"(\w+)\\*",\\*"metadata\\*":.*?"name\\*":\\*"([^"\\]+)`)
	badDotenv         = regexp.MustCompile(`invalid utf8 bytes|illegally repeats the key`)
	lineNumber        = regexp.MustCompile(`yaml: line (\d+):`)
)

// translations are tried in order. kustomize's errors quote whole objects,
// patches and literals, so a pattern captures nothing but names and field paths.
var translations = []struct {
	pattern         *regexp.Regexp
	message, remedy string
	readsValues     bool // ciphertext in place of a value may be the cause
}{
	{regexp.MustCompile(`^kustomize panicked`), crashMessage, crashRemedy, true},
	{regexp.MustCompile(`multiple matches for \w+ ` + objectID), "the patch for $1 $2 matches several objects", "give the patch a namespace, or a target", false},
	{regexp.MustCompile(`no matches for \w+ ` + objectID), "the patch for $1 $2 matches no object", "give it the apiVersion, kind, name and namespace of an object in the build, or remove it", false},
	{regexp.MustCompile(`must specify a target for|must specify the target name`), "this JSON patch has no target", "add a target with the object's kind and name", false},
	{regexp.MustCompile(`unable to parse SM or JSON patch|illegally qualifies as both`), "this patch is neither an object with a kind and a name nor a list of JSON patch operations", "correct its YAML, or its JSON if it starts with [; if it is encrypted, set spec.decryption", false},
	{regexp.MustCompile(`(?s)builtin PatchStrategicMergeTransformer.*file does not exist`), "this patch is not a valid object, and names no file", identityRemedy, false},
	{regexp.MustCompile(`Multiple Strategic-Merge Patches`), "a patch with a target holds several documents", "give each document its own entry, or remove the target", false},
	{regexp.MustCompile(`must specify one of patch and path|can't be set at the same time`), "a patch needs exactly one of patch and path", "set one of them", false},
	{regexp.MustCompile(`testing value (/\S*) failed`), "the JSON patch's test of $1 fails", "correct the expected value, or narrow the target", true},
	{regexp.MustCompile(`(\w+) operation does not apply: doc is missing (?:\w+ )?(?:path|key): \\*"?(/[^\s"\\:]*)`), "the JSON patch cannot $1 $2, as the object lacks that path or its parent", "correct the path, add its parent first, or narrow the target", false},
	{regexp.MustCompile(`error in (\w+) for path: '(/[^\s']*)'`), "the JSON patch cannot $1 $2, as the object lacks that path", "correct the path, or narrow the target", false},
	{regexp.MustCompile(`Unexpected kind: `), "the JSON patch has an unknown op", "use add, remove, replace, move, copy or test", false},
	{regexp.MustCompile(`nothing selected by ([^\s"\\:]+)`), "the replacement's source $1 matches no object", "correct its kind and name, or include the object", false},
	{regexp.MustCompile(`multiple matches for selector ([^\s"\\:]+)`), "the replacement's source $1 matches several objects", "add a name or a namespace to the source", false},
	{regexp.MustCompile("fieldPath `([^`]*)` is missing for replacement source"), "the replacement's source has no field $1", "correct its fieldPath", false},
	{regexp.MustCompile(`unable to find (?:or create )?field \\*"([^"\\]*)\\*" in replacement target`), "the replacement's target has no field $1", "correct its fieldPaths, or set options.create", true},
	{regexp.MustCompile(`options.index \d+ is out of bounds`), "the replacement's options.index lies past the last part of the value", "correct the index or the delimiter", true},
	{regexp.MustCompile(`Name:\\*"([^"\\]*)\\*", Namespace:\S* does not exist; cannot merge or replace`), "the generator $1 has no base object to merge into or replace", "give it the name and namespace of one in a base, or remove behavior", false},
	{regexp.MustCompile(`Name:\\*"([^"\\]*)\\*", Namespace:\S* exists; can not use behavior`), "the generator $1 makes an object that is already in the build", "set behavior to merge or replace, or rename it", false},
	{regexp.MustCompile(`that could accept merge of`), "this generator has the name that several objects of its bases were declared with", "rename it, or move it into one base", false},
	{regexp.MustCompile(`invalid literal source`), "a literal of this generator is not of the form key=value", "write each literal as key=value", false},
	{regexp.MustCompile(`illegally repeats the key`), "this generator sets a key twice", "set each key once across literals, files and envs", false},
	{regexp.MustCompile(`resource with name (\S+) does not match a config`), "replicas names $1, but no workload has that name", "correct the name, or remove the entry", false},
	{regexp.MustCompile(`error parsing regexp: ([a-z )\]]+)`), "a selector's group, version, kind, name or namespace is not a regular expression: $1", "correct it; where a glob has *, write .*", false},
	{regexp.MustCompile(`unable to parse requirement|found '.*', expected: `), "a labelSelector or annotationSelector is not a label selector", "write it as in app=web,tier in (a, b)", false},
	{regexp.MustCompile(`cycle detected`), "this reference makes a cycle", cycleRemedy, false},
}

// translate returns one sentence for the innermost cause of a failure in field.
func translate(cause, field string) (message, remedy string, readsValues bool) {
	for _, t := range translations {
		if m := t.pattern.FindStringSubmatchIndex(cause); m != nil {
			return string(t.pattern.ExpandString(nil, t.message, cause, m)), t.remedy, t.readsValues
		}
	}
	subject := "this kustomization"
	if field != "" {
		subject = "this entry of " + field
	}
	return "kustomize fails on " + subject + ": " + paraphrase(cause),
		"run `kustomize build` on the directory for the full text, which may show secret values",
		strings.Contains(cause, ciphertextPrefix) || field == "replacements"
}

// vocabulary holds the words that kustomize and its parsers write themselves.
var vocabulary = strings.Fields(`a accept after alias allowed already an anchor and annotation annotations any apiversion appears apply array
	are as at be block bool both build built builtin but by can cannot character characters collection colon config configmap
	considering contain contains context control convert converting could create custom decode defined delimiter did directive
	document does duplicate element empty encountered end entry error escape excessive exclusive exist exists expect expected
	failed field fieldpath fieldspecs file find for found from got has have in indentation index indicator int invalid is item itself json
	key keys kind known label labels least line list literal load looking malformed map mapping marshal match matches
	merge metadata missing multiple must mutually name namespace no node nodes not number object of on one only openapi operation
	or order parse parsing patch path plugin possible provided quoted reference referenced referrals regexp replacement replacements
	resource resources scalar schema select selector selectors separator seq sequence set should source sources specified specify start
	str stream string struct tab target that the this to token type unable unexpected unknown unmarshal unsupported use used
	utf valid value values var vars version violates was while with wrong yaml`)

// paraphrase returns the start of a library's error, less every word that may
// come from the input: there is no telling which of those are secret.
func paraphrase(cause string) string {
	const maxWords = 24
	cause = lineNumber.ReplaceAllString(cause, "")
	var words []string
	for _, word := range strings.Fields(cause) {
		if word = strings.TrimRight(word, ":,"); !slices.Contains(vocabulary, strings.ToLower(word)) {
			word = "…"
		}
		words = append(words, word)
	}
	words = slices.Compact(words)
	return strings.Join(words[:min(len(words), maxWords)], " ")
}
