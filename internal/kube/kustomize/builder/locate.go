package builder

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	k8syaml "sigs.k8s.io/yaml"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// declaration is an object as a file or a generator declares it.
type declaration struct {
	place
	kind, namespace, name string
	generated             bool
}

// declarationsOf lists the objects in nodes, and uses up their Lists.
func declarationsOf(file string, nodes []*yaml.Node) []declaration {
	var found []declaration
	for _, n := range nodes {
		kind, meta := text(n, "kind"), child(n, "metadata")
		if items := child(n, "items"); items != nil && strings.HasSuffix(kind, "List") {
			// An alias may lead back to this List, so each is expanded once.
			list := yamldoc.Items(items)
			items.Content = nil
			found = append(found, declarationsOf(file, list)...)
			continue
		}
		found = append(found, declaration{place: place{file, n.Line}, kind: kind, namespace: text(meta, "namespace"), name: text(meta, "name")})
	}
	return found
}

func (p *plan) declareFile(name string) {
	if p.files[name] {
		return
	}
	p.files[name] = true
	docs, _ := p.parseFile(name) // the build reports a broken file
	p.declarations = append(p.declarations, declarationsOf(name, docs)...)
}

// candidates returns the declarations that prefixes, suffixes and a hash could
// turn into the named object.
func (p *plan) candidates(kind, name string) []declaration {
	const hashLength = len("-0123456789")
	var found []declaration
	for _, d := range p.declarations {
		hashed := d.generated && len(name) == len(d.name)+hashLength && strings.HasPrefix(name, d.name)
		if d.kind == kind && (name == d.name || hashed || p.affixes && strings.Contains(name, d.name)) {
			found = append(found, d)
		}
	}
	return found
}

// locate finds where each built object is declared. Marking the objects could
// change what patches and replacements do, so the build that counts has no
// marks. Names mostly suffice; where they do not, a second, marked build tells.
func (p *plan) locate(built []*resource.Resource) []place {
	places := make([]place, len(built))
	taken := map[place]bool{}
	certain := true
	for i, r := range built {
		found := p.candidates(r.GetKind(), r.GetName())
		places[i] = p.kustomizations[p.dir].field("")
		if len(found) > 0 {
			places[i] = slices.MaxFunc(found, func(a, b declaration) int { return len(a.name) - len(b.name) }).place
		}
		certain = certain && len(found) == 1 && !taken[places[i]]
		taken[places[i]] = true
	}
	if certain {
		return places
	}
	marked, err := p.run(p.dir, p.markedFiles())
	if err != nil || len(marked) != len(built) {
		return places
	}
	for i, r := range marked {
		if n, err := strconv.Atoi(r.GetAnnotations()[marker]); err == nil && n >= 0 && n < len(p.declarations) {
			places[i] = p.declarations[n].place
		}
	}
	return places
}

// marker holds the index of a declaration. kustomize carries annotations of
// this domain across JSON patches.
const marker = "internal.config.kubernetes.io/fluxpack-declaration"

// markedFiles returns the inputs with a marker on each object and generator. A
// file that cannot be marked stays as it is.
func (p *plan) markedFiles() map[string][]byte {
	index := map[declaration]string{}
	for i, d := range p.declarations {
		if !d.generated {
			d.line = 0
		}
		index[d] = strconv.Itoa(i)
	}
	files := map[string][]byte{}
	for name := range p.files {
		data, _ := p.fs.read(name)
		objects, _ := parseObjects(data)
		for _, o := range objects {
			mark := index[declaration{place: place{file: name}, kind: o.GetKind(), namespace: o.GetNamespace(), name: o.GetName()}]
			err := o.PipeE(kyaml.SetAnnotation(marker, mark))
			out, marshalErr := o.MarshalJSON()
			if err != nil || marshalErr != nil {
				delete(files, name)
				break
			}
			files[name] = append(append(files[name], out...), "\n---\n"...)
		}
	}
	for _, k := range p.kustomizations {
		mark := func(field, kind string, i int, args *types.GeneratorArgs) {
			var options types.GeneratorOptions
			if args.Options != nil {
				options = *args.Options
			}
			annotations := map[string]string{marker: index[declaration{k.entry(field, i), kind, args.Namespace, args.Name, true}]}
			maps.Copy(annotations, options.Annotations)
			options.Annotations, args.Options = annotations, &options
		}
		edited := k.Kustomization
		edited.ConfigMapGenerator, edited.SecretGenerator = slices.Clone(k.ConfigMapGenerator), slices.Clone(k.SecretGenerator)
		for i := range edited.ConfigMapGenerator {
			mark("configMapGenerator", "ConfigMap", i, &edited.ConfigMapGenerator[i].GeneratorArgs)
		}
		for i := range edited.SecretGenerator {
			mark("secretGenerator", "Secret", i, &edited.SecretGenerator[i].GeneratorArgs)
		}
		if data, err := k8syaml.Marshal(edited); err == nil && len(k.ConfigMapGenerator)+len(k.SecretGenerator) > 0 {
			files[k.file] = data
		}
	}
	return files
}
