package helm

import (
	"context"
	"crypto/tls"
	"errors"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

func TestInstrumentedTemplatesGiveWhatHelmGives(t *testing.T) {
	for _, template := range []string{
		"a \n {{- range .Values.list }}\n  {{- . -}}\n , {{ else }}none{{ end }} {{ range .Values.no }}{{ else -}}\n none{{ end }}",
		"{{ range .Values.list -}} {{/* a comment */}} {{- /* }} */ -}} x{{ end }}{{ range 2 }}{{ end }}",
		"{{ range .Values.list }}{{ if eq . 1.0 }}{{ continue }}{{ else if eq . $.Values.two }}" + strings.Repeat("x", 300) + "{{ break }}{{ end }}{{ end }}",
		"{{ with .Values.no }}{{ else with .Capabilities.APIVersions }}{{ .Has `v1` }}{{ end }}",
		"{{ `}}` }}{{ \"\\\"}} -}}\" -}} {{ '}' }}{{ -1 -}} {{ 1 | }}{{\n.Values.no\n-}} {{ .Values.two}}",
		`{{ toYaml .Values.list|indent 2 }}{{ (toJson (dict "a" ")")) }}{{ toYaml nil }}{{ .Values.no | toYaml }}{{ (fromYaml "a: &x 1\nb: *x").b }}`,
		`{{ tpl (print "{{ .Values." "two }}") . }}{{ . | tpl "{{ define \"x\" }}in{{ end }}{{ include \"x\" . }}" }}{{ tpl "" . }}`,
		`{{ eq .Values.no .Values.other }}{{ .Values.two | ne .Values.two }}{{ eq 1 2 1 }}{{ .Values.list | required "m" }}{{ required "m" false }}`,
		`{{ $d := dict }}{{ $_ := set $d "self" $d }}{{ $all := merge (dict "a" 1) $d }}{{ hasKey $all "self" }}{{ len (list $d $d | rest) }}`,
		`{{ .Files.Get "file" | upper }}{{ "file" | .Files.Get }}{{ (.Files.Glob "f*").AsConfig }}{{ range .Files.Lines "file" }}{{ . }}{{ end }}`,
		`{{ printf "%5[2]d %[1]s" "a" 1 }}{{ print nil 1 }}{{ seq 3 }}{{ untilStep 6 0 -2 }}{{ regexReplaceAll "(a)" "banana" "$1$1" }}{{ slice .Values.list 1 }}`,
		`{{ if eq (kindOf .) "map" }}{{ include "out" 250 }}{{ else if . }}{{ include "out" (sub . 1) }}{{ else }}bottom{{ end }}`,
		`{{ getHostByName "localhost" }}{{ encryptAES "key" "text" | decryptAES "key" }}{{ randAlphaNum 0 }}{{ 5 | randNumeric | len }}{{ len uuidv4 }}`,
	} {
		t.Run(template[:20], func(t *testing.T) {
			c := printing(template).with("values.yaml", "{list: [1, 2, 3], two: 2}").with("file", "a\nb\n").chart()
			top := must(util.ToRenderValues(c.loaded, nil, common.ReleaseOptions{}, nil))
			want := must(engine.Render(c.loaded, top))["app/templates/out.yaml"]
			equal(t, output(t, c, release("")), yamldoc.Scalar(yamldoc.NewParser(c.limits).Parse([]byte(want)).Roots()[0], "text"))
		})
	}
}

func TestNoiseIsTheSameEachTime(t *testing.T) {
	const noise = `{{ now }} {{ date "15:04:05.000" "no date" }} {{ ago 0 }} {{ randAlphaNum 9 }} {{ randAlpha 9 }} {{ randAscii 9 }} {{ randNumeric 9 }}
{{ randInt 0 9999 }} {{ randBytes 9 }} {{ uuidv4 }} {{ shuffle "abcdefgh" }} {{ bcrypt "a" }} {{ htpasswd "a" "b" }} {{ encryptAES "a" "b" }}
{{ keys .Chart }} {{ values (dict "a" 1 "b" 2 "c" 3 "d" 4 "e" 5) }} {{ $key := genPrivateKey "rsa" }}{{ $ca := genCAWithKey "ca" 1 $key }}{{ $ca }}
{{ genSelfSignedCert "a" nil nil 1 }} {{ genSelfSignedCertWithKey "a" nil nil 1 $key }} {{ genSignedCertWithKey "a" nil nil 1 $ca $key }}`
	first := output(t, printing("\n"+noise).chart(), release(""))
	equal(t, output(t, printing("\n"+noise).chart(), release("")), first)
	changed := printing("{{ $_ := randAlphaNum 9 }}\n"+noise).with("templates/z.yaml", `{{ $_ := include "out" . }}`).chart()
	equal(t, output(t, changed.WithVersion("2.0.0"), release("values: {a: 1}")), first)
}

func TestRandomNamesDiffer(t *testing.T) {
	c := files{"templates/a.yaml": "{{ range 20 }}\n---\n" + object("a-{{ randAlphaNum 5 }}", "") + "{{ end }}"}.chart()
	equal(t, len(render(t, c, release("")).Objects), 20)
}

func TestCertificatesAreWellFormed(t *testing.T) {
	pair := []byte(output(t, printing(`{{ $ca := genCA "ca" 1 }}{{ $ca = buildCustomCert (b64enc $ca.Cert) (b64enc $ca.Key) }}
{{ $c := genSignedCert "a" (list "127.0.0.1") (list "a.svc") 1 $ca }}{{ $c.Cert }}{{ $c.Key }}`).chart(), release("")))
	equal(t, must(tls.X509KeyPair(pair, pair)).Leaf.DNSNames, []string{"a.svc"})
}

func TestEndlessTemplatesAreRefused(t *testing.T) {
	const cycle = `{{ $d := dict }}{{ $_ := set $d "d" $d }}`
	for name, template := range map[string]string{
		"until":          `{{ until 2000000000 }}`,
		"untilStep":      `{{ untilStep 0 9223372036854775807 9223372036854775806 }}`,
		"seq":            `{{ seq 1 2000000000 }}`,
		"repeat":         `{{ repeat 2000000000 "abc" }}`,
		"indent":         `{{ indent 2000000000 "a" }}`,
		"replace":        `{{ $s := repeat 100000 "a" }}{{ replace "a" $s $s }}`,
		"printf":         `{{ printf (repeat 10000 "%999999[1]d") 1 }}`,
		"random":         `{{ randAlpha 2000000000 }}`,
		"nested ranges":  `{{ $l := until 9999 }}{{ range $l }}{{ range $l }}{{ range $l }}{{ end }}{{ end }}{{ end }}`,
		"static text":    `{{ range 2000000000 }}` + strings.Repeat("x", 100000) + `{{ end }}`,
		"output":         `{{ $s := repeat 1000000 "a" }}{{ range 2000000000 }}{{ $s }}{{ end }}`,
		"files":          `{{ range 100000 }}{{ $_ := $.Files.Get "large" }}{{ end }}`,
		"include":        `{{ include "out" . }}`,
		"template":       `{{ template "out" . }}`,
		"tpl":            `{{ tpl .Values.self . }}`,
		"a loop in tpl":  `{{ tpl "{{ range 2000000000 }}{{ $_ := until 9999 }}{{ end }}" . }}`,
		"doubled text":   `{{ $s := "a" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}`,
		"doubled list":   `{{ $l := list 1 }}{{ range 99 }}{{ $l = concat $l $l }}{{ end }}`,
		"doubled tree":   `{{ $l := list }}{{ range 99 }}{{ $l = list $l $l }}{{ end }}{{ toYaml $l }}`,
		"printed cycle":  cycle + `{{ $d }}`,
		"compared cycle": cycle + `{{ eq $d $d }}`,
		"merged cycle":   cycle + `{{ $_ := merge $d $d }}`,
		"nodes in YAML":  `{{ repeat 1000000 "- a: b\n" | fromYamlArray }}`,
		"nodes in JSON":  `{{ fromJsonArray (print "[" (repeat 2000000 "{},") "{}]") }}`,
		"aliases":        `{{ fromYaml (print "a: &a " (repeat 1000000 "a") "\nb: [" (repeat 9999 "*a,") "]") }}`,
	} {
		t.Run(name, func(t *testing.T) {
			c := printing(template).with("large", strings.Repeat("x", 1<<20)).chart()
			faults := must(Render(t.Context(), c, release(`values: {self: "{{ tpl .Values.self . }}"}`))).Faults
			if len(faults) != 1 || !faults[0].IsLimit || faults[0].Template != "app/templates/_out.tpl:1" {
				t.Errorf("faults: %+v", faults)
			}
		})
	}
}

func TestTheContextStopsTemplates(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Render(ctx, printing(`{{ range 2000000000 }}{{ end }}`).chart(), release("")); !errors.Is(err, context.Canceled) {
		t.Errorf("error: %v", err)
	}
}
