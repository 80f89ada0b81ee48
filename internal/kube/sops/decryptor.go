package sops

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"

	getsops "github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	"github.com/getsops/sops/v3/keys"
	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// unknown stands for a value that is encrypted in another form than that of a SOPS value, and that no key opens.
const unknown = "ENC[…]"

// A Decryptor tells what Flux's decryptor makes of the objects of one build. It is not safe for concurrent use.
type Decryptor struct {
	parser *yamldoc.Parser
	keys   *Keys
	// origins has, for each ciphertext in the build's files, the places where it is written.
	origins map[string][]origin
	// early has the files that Flux decrypts before it builds.
	early [][]byte
}

// An origin is a place in an encrypted file. A ciphertext opens only with that data key, and under those keys.
type origin struct {
	metadata *getsops.Metadata
	path     []string
	early    bool
}

// NewDecryptor returns one that knows no file yet. keys may be nil.
func NewDecryptor(parser *yamldoc.Parser, keys *Keys) *Decryptor {
	return &Decryptor{parser: parser, keys: keys, origins: map[string][]origin{}}
}

// Add takes in a file that the build reads. early says that Flux decrypts it before it builds. The other files only
// serve to tell, without a key, that a value came from elsewhere.
func (d *Decryptor) Add(data []byte, early bool) {
	if !hasCiphertext(data) {
		return
	}
	if early {
		d.early = append(d.early, data)
	}
	for _, doc := range parse(d.parser, data).docs {
		for _, v := range doc.values {
			if doc.metadata != nil && isCiphertext(v.text) {
				d.origins[v.text] = append(d.origins[v.text], origin{doc.metadata, v.path, early})
			}
		}
	}
}

// Fate is what becomes of a value in Flux's decryptor.
type Fate int

// The fates. Flux fails on each from NotCiphertext on.
const (
	// Decrypted means that Flux decrypts the value, as far as can be told.
	Decrypted Fate = iota + 1
	// Stays means that the ciphertext is applied.
	Stays
	// NotCiphertext is a value that is plain by then, where the object's SOPS metadata promises ciphertext.
	NotCiphertext
	// Foreign is ciphertext that was made with another data key, or for another field.
	Foreign
	// WrongFormat is a SOPS file in a Secret's data that cannot be written in the format that its key's name asks for.
	WrongFormat
)

// Value is a field that is encrypted, or that should be.
type Value struct {
	Field yamldoc.Path
	Fate  Fate
	// Opened says that a key at hand decrypted it.
	Opened bool
}

// Decryption is an object after Flux's decryptor.
type Decryption struct {
	// Node has no SOPS metadata. It holds the plain text of what was opened, so nothing of it may be shown or kept.
	// Each other encrypted value is a string that starts with "ENC[".
	Node   *yaml.Node
	Values []Value
	// ByComment says that the object is decrypted with metadata by which comments tell what is encrypted.
	ByComment bool
}

// Decrypt does not change object, which is as kustomize built it. enabled says that Flux decrypts it after the build.
func (d *Decryptor) Decrypt(object *yaml.Node, enabled bool) Decryption {
	doc := yamlDocument(object)
	o := opening{Decryptor: d, isSecret: kube.HeaderOf(object).Is("", "Secret"), enabled: enabled}
	if doc.sealed {
		object = WithoutMetadata(object)
	}
	if enabled && doc.metadata != nil {
		o.metadata, o.key = doc.metadata, d.keys.open(doc.metadata)
	}
	result := Decryption{Node: object, ByComment: o.metadata != nil && isByComment(o.metadata)}
	var comments []yamldoc.Path
	opened := map[*yaml.Node]*yaml.Node{}
	for field, n := range yamldoc.Walk(object) {
		text := yamldoc.Scalar(n)
		if text == "" {
			continue
		}
		fate, plain := o.value(field, text)
		if fate == Decrypted && strings.HasSuffix(text, ",type:comment]") && field[len(field)-1].IsItem {
			comments = append(comments, field)
			continue
		}
		if fate == 0 {
			continue
		}
		result.Values = append(result.Values, Value{Field: field, Fate: fate, Opened: plain != nil})
		if plain == nil && hasCiphertext(o.content(field, text)) {
			plain = yamldoc.String(unknown)
		}
		if plain != nil {
			opened[n] = plain
		}
	}
	result.Node = yamldoc.Replace(object, opened)
	// SOPS stores the comments of a list as its items.
	for _, field := range slices.Backward(comments) {
		above, index := field[:len(field)-1], field[len(field)-1].Index
		list := *above.In(result.Node)
		list.Content = slices.Delete(slices.Clone(list.Content), index, index+1)
		result.Node = yamldoc.With(result.Node, above, &list)
	}
	return result
}

// WithoutMetadata returns object without its sops field. It does not change object.
func WithoutMetadata(object *yaml.Node) *yaml.Node {
	at := slices.Index(object.Content, yamldoc.Lookup(object, "sops").Key)
	if at < 0 {
		return object
	}
	out := *object
	out.Content = slices.Delete(slices.Clone(object.Content), at, at+2)
	return &out
}

// opening is the state of one call of Decrypt.
type opening struct {
	*Decryptor
	isSecret, enabled bool
	// metadata is set if Flux decrypts the object with it, and key if a key at hand opens that.
	metadata *getsops.Metadata
	key      []byte
}

// content returns what a value of a Secret's data encodes, and nil for any other value.
func (o opening) content(field yamldoc.Path, text string) []byte {
	if !o.isSecret || len(field) != 2 || field[0].Key != "data" {
		return nil
	}
	return decoded(text)
}

// decoded returns nil for text that is not base64.
func decoded(text string) []byte {
	content, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil
	}
	return content
}

// value returns no fate for a value that has nothing to do with SOPS, and the plain value if a key opens it.
func (o opening) value(field yamldoc.Path, text string) (Fate, *yaml.Node) {
	content := o.content(field, text)
	byComment := o.metadata != nil && isByComment(o.metadata)
	covered := o.metadata != nil && !byComment && covers(o.metadata, keysOf(field))
	early := o.earlyOrigin(text)
	switch {
	case covered && (early != nil || !isCiphertext(text)):
		return NotCiphertext, nil
	case early != nil:
		return Decrypted, decryptValue(text, early.path, o.keys.open(early.metadata))
	case isCiphertext(text) && (covered || byComment):
		return o.own(keysOf(field), text)
	case isCiphertext(text):
		return Stays, nil
	case isCiphertext(string(content)):
		return o.envLine(string(content))
	case content != nil && IsEncrypted(o.parser, content):
		return o.wholeFile(field[1].Key, content)
	case content == nil && strings.Contains(text, "ENC[AES256_GCM,") && IsEncrypted(o.parser, []byte(text)):
		return o.embeddedFile(text), nil
	}
	return 0, nil
}

func (d *Decryptor) earlyOrigin(ciphertext string) *origin {
	for _, from := range d.origins[ciphertext] {
		if from.early {
			return &from
		}
	}
	return nil
}

func (d *Decryptor) isEarly(content []byte) bool {
	return slices.ContainsFunc(d.early, func(data []byte) bool { return bytes.Equal(data, content) })
}

// own decrypts a value with the metadata of its object.
func (o opening) own(path []string, text string) (Fate, *yaml.Node) {
	if o.key != nil {
		if plain := decryptValue(text, path, o.key); plain != nil {
			return Decrypted, plain
		}
		return Foreign, nil
	}
	fits := func(from origin) bool {
		return slices.Equal(from.path, path) && shareDataKey(from.metadata, o.metadata)
	}
	if origins := o.origins[text]; len(origins) > 0 && !slices.ContainsFunc(origins, fits) {
		return Foreign, nil
	}
	return Decrypted, nil
}

// envLine decrypts a value that a generator took from a dotenv file.
func (o opening) envLine(ciphertext string) (Fate, *yaml.Node) {
	early := o.earlyOrigin(ciphertext)
	if early == nil {
		return Stays, nil
	}
	plain := decryptValue(ciphertext, early.path, o.keys.open(early.metadata))
	if plain == nil {
		return Decrypted, nil
	}
	return Decrypted, yamldoc.String(base64.StdEncoding.EncodeToString([]byte(plain.Value)))
}

// wholeFile decrypts a SOPS file that is a value of a Secret's data. Flux looks for those only in a Secret that has no
// metadata of its own.
func (o opening) wholeFile(name string, content []byte) (Fate, *yaml.Node) {
	if !o.isEarly(content) && (!o.enabled || o.metadata != nil) {
		return Stays, nil
	}
	f := parse(o.parser, content)
	if f.fault != nil && f.fault.Hazard != nil {
		return Decrypted, nil // Guard reports it, and the library has no limits of its own
	}
	t, ok := load(content, f.format)
	if !ok {
		return Decrypted, nil // Guard reports the damage
	}
	// Encryption keeps the shape of a file, so this takes no key.
	if _, ok := emit(t, name); !ok {
		return WrongFormat, nil
	}
	if key := o.keys.open(&t.Metadata); key != nil {
		if _, ok := decryptTree(&t, key); ok {
			plain, _ := emit(t, name)
			return Decrypted, yamldoc.String(base64.StdEncoding.EncodeToString(plain))
		}
	}
	return Decrypted, nil
}

// embeddedFile judges a SOPS file in a string, as in a ConfigMap. Flux decrypts one only if a Secret's generator reads it too.
func (o opening) embeddedFile(text string) Fate {
	if o.isEarly([]byte(text)) {
		return Decrypted
	}
	return Stays
}

// keysOf returns the path by which SOPS knows a field.
func keysOf(field yamldoc.Path) []string {
	var path []string
	for _, step := range field {
		if !step.IsItem {
			path = append(path, step.Key)
		}
	}
	return path
}

// shareDataKey reports whether two files have one data key, as a file and its edited copy have.
func shareDataKey(a, b *getsops.Metadata) bool {
	others := slices.Concat(b.KeyGroups...)
	return slices.ContainsFunc(slices.Concat(a.KeyGroups...), func(k keys.MasterKey) bool {
		return slices.ContainsFunc(others, func(other keys.MasterKey) bool { return bytes.Equal(k.EncryptedDataKey(), other.EncryptedDataKey()) })
	})
}

// decryptValue returns nil if key, which may be nil, does not open the ciphertext at that path.
func decryptValue(ciphertext string, path []string, key []byte) (plain *yaml.Node) {
	// The cipher panics on type:bytes, which it then uses as the key of a map.
	defer func() {
		if recover() != nil {
			plain = nil
		}
	}()
	if key == nil {
		return nil
	}
	opened, err := aes.NewCipher().Decrypt(ciphertext, key, strings.Join(path, ":")+":")
	if text, isText := opened.(string); isText && err == nil {
		return yamldoc.String(text)
	}
	plain = &yaml.Node{}
	if err != nil || plain.Encode(opened) != nil {
		return nil
	}
	return plain
}

// decryptTree decrypts t in place, and returns the MAC of its values.
func decryptTree(t *getsops.Tree, key []byte) (mac string, ok bool) {
	defer func() { ok = recover() == nil && ok }()
	mac, err := t.Decrypt(key, aes.NewCipher())
	return mac, err == nil
}
