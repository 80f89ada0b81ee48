package sops

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	getsops "github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/cmd/sops/formats"
	"github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/stores/dotenv"
	"github.com/getsops/sops/v3/stores/ini"
	"github.com/getsops/sops/v3/stores/json"
	yamlstore "github.com/getsops/sops/v3/stores/yaml"
	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
)

type format = formats.Format

const (
	formatYAML   = formats.Yaml
	formatJSON   = formats.Json // also the envelope of a binary file
	formatDotenv = formats.Dotenv
	formatINI    = formats.Ini
)

var (
	dotenvMAC = memo.Regexp(`(?m)^sops_mac=ENC\[`)
	yamlMAC   = memo.Regexp(`\bmac["']?\s*:\s*["']?ENC\[`)
	iniMAC    = memo.Regexp(`(?ms)^\[sops\]\s*$.*^mac\s*=\s*ENC\[`)
)

// A file is a parsed text. Its content tells its format, since a generator's input may have any name.
type file struct {
	data   []byte
	format format
	docs   []document
	// fault is set when docs lacks a document that cannot be read.
	fault *yamldoc.Fault
}

// A document is what Flux decrypts in one go. Each has its own metadata.
type document struct {
	node *yaml.Node // nil in dotenv and INI
	// values leaves out the metadata. In YAML it is filled only if sealed is set.
	values []value
	// sealed is set when there is SOPS metadata, which starts at line.
	sealed bool
	line   int
	// metadata is nil when there is none, or it is damaged.
	metadata *getsops.Metadata
}

func (f file) encrypted() bool {
	return slices.ContainsFunc(f.docs, func(d document) bool { return d.sealed })
}

func parse(parser *yamldoc.Parser, data []byte) file {
	if at := dotenvMAC().FindIndex(data); at != nil {
		all := slices.DeleteFunc(envValues(data), func(v value) bool { return strings.HasPrefix(v.name(), "sops_") })
		return flatFile(data, formatDotenv, all, at[0])
	}
	if at := iniMAC().FindIndex(data); at != nil {
		return flatFile(data, formatINI, iniValues(data), at[0])
	}
	f := file{data: data, format: formatYAML}
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		f.format = formatJSON
	}
	parsed := parser.Parse(data)
	f.fault, _ = errors.AsType[*yamldoc.Fault](parsed.Err())
	for _, root := range parsed.Roots() {
		f.docs = append(f.docs, yamlDocument(root))
	}
	return f
}

func lineAt(data []byte, offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }

func flatFile(data []byte, in format, all []value, metadataOffset int) file {
	doc := document{values: all, sealed: true, line: lineAt(data, metadataOffset)}
	if t, ok := load(data, in); ok {
		doc.metadata = &t.Metadata
	}
	return file{data: data, format: in, docs: []document{doc}}
}

func yamlDocument(n *yaml.Node) document {
	doc := document{node: n}
	block := yamldoc.FieldFold(n, "sops")
	if !strings.HasPrefix(yamldoc.ScalarFold(block, "mac"), "ENC[") {
		return doc
	}
	doc.sealed, doc.line = true, yamldoc.FieldFold(block, "mac").Line
	doc.values = slices.DeleteFunc(values(n), func(v value) bool { return v.path[0] == "sops" })
	// The library gets the metadata alone, so no alias may point outside it.
	block, err := yamldoc.Expand(block)
	if err != nil {
		return doc
	}
	data, err := yaml.Marshal(map[string]*yaml.Node{"sops": block})
	if t, ok := load(data, formatYAML); ok && err == nil {
		doc.metadata = &t.Metadata
	}
	return doc
}

// load parses an encrypted file with the library, which panics on some bad input.
func load(data []byte, in format) (t getsops.Tree, ok bool) {
	defer func() { ok = recover() == nil && ok }()
	t, err := storeOf(in).LoadEncryptedFile(data)
	return t, err == nil
}

// emit writes the values of t as Flux does for a key of a Secret: in the format that the key's extension names.
func emit(t getsops.Tree, name string) (data []byte, ok bool) {
	defer func() { ok = recover() == nil && ok }()
	data, err := storeOf(formats.FormatForPath(name)).EmitPlainFile(t.Branches)
	return data, err == nil
}

func storeOf(in format) getsops.Store {
	c := config.NewStoresConfig()
	switch in {
	case formatYAML:
		return yamlstore.NewStore(&c.YAML)
	case formatJSON:
		return json.NewStore(&c.JSON)
	case formatDotenv:
		return dotenv.NewStore(&c.Dotenv)
	case formatINI:
		return ini.NewStore(&c.INI)
	default:
		return json.NewBinaryStore(&c.JSONBinary)
	}
}

func envValues(data []byte) []value {
	var all []value
	for i, line := range strings.Split(strings.TrimPrefix(string(data), "\ufeff"), "\n") {
		line = strings.TrimSpace(line)
		if v := assignment(line, i+1); v.text != "" && !strings.HasPrefix(line, "#") {
			all = append(all, v)
		}
	}
	return all
}

func iniValues(data []byte) []value {
	var all []value
	section := "DEFAULT"
	for i, line := range strings.Split(string(data), "\n") {
		line = strings.TrimSpace(line)
		at := strings.IndexAny(line, "=:")
		switch {
		case strings.HasPrefix(line, "["):
			section = strings.Trim(line, "[]")
		case at < 0 || at == len(line)-1 || section == "sops" || line[0] == ';' || line[0] == '#':
		default:
			all = append(all, value{[]string{section, strings.TrimSpace(line[:at])}, strings.TrimSpace(line[at+1:]), i + 1})
		}
	}
	return all
}
