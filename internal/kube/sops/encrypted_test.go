package sops

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/stores/dotenv"
	"github.com/getsops/sops/v3/stores/ini"
	"github.com/getsops/sops/v3/stores/json"
	yamlstore "github.com/getsops/sops/v3/stores/yaml"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/textfile/texttest"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

var (
	stores   = config.NewStoresConfig()
	asYAML   = yamlstore.NewStore(&config.YAMLStoreConfig{Indent: 2})
	asJSON   = json.NewStore(&stores.JSON)
	asBinary = json.NewBinaryStore(&stores.JSONBinary)
	asDotenv = dotenv.NewStore(&stores.Dotenv)
	asINI    = ini.NewStore(&stores.INI)
)

func TestEncryptedFiles(t *testing.T) {
	const k, envs = "kustomization.yaml", "secretGenerator: [{envs: [db.env]}]"
	key := newKey()
	encrypt := func(plain string) string {
		return string(must(Encrypt([]byte(plain), []string{key.Recipient().String()})))
	}
	one, two := encrypt(secret), encrypt(secret+"---\n"+secret)
	edit := func(from, to string) files { return files{"a.yaml": strings.Replace(one, from, to, 1)} }
	inData := func(content string) files {
		return files{"a.yaml": secretHead + "data:\n  f: " + base64.StdEncoding.EncodeToString([]byte(content))}
	}
	half, _, _ := strings.Cut(two, "\n---\n")
	bare, _, _ := strings.Cut(one, "sops:")
	env, whole := encryptAs(t, asDotenv, "# note\nP=hunter2\nE=\n", "", key), encryptAs(t, asYAML, secret, "", key)

	// withKey is what a key finds in files that pass without one.
	for name, c := range map[string]struct {
		in            files
		want, withKey string
	}{
		"one":       {in: files{"a.yaml": one}},
		"two":       {in: files{"a.yaml": two}},
		"other key": {in: files{"a.yaml": strings.Replace(encryptAs(t, asYAML, secret, dataRegex, newKey()), "password", "p", 1)}},
		"formats": {in: files{
			k: "secretGenerator: [{envs: [db.env], files: [a.ini, a.json, a.bin, a.yaml]}]", "db.env": env,
			"a.ini": encryptAs(t, asINI, "top = 1\n[db]\n; note\np = hunter2\n", "", key), "a.bin": encryptAs(t, asBinary, "hunter2", "", key),
			"a.json": encryptAs(t, asJSON, `{"a": [1, true, {"p": "hunter2"}]}`, "", key), "a.yaml": encryptAs(t, asYAML, "# c\na:\n# d\n- hunter2\n", "", key),
		}},
		"in data":         {in: inData(env)},
		"whole patch":     {in: files{k: "patches: [{path: a.yaml}]", "a.yaml": whole}},
		"whole resource":  {in: files{"a.yaml": whole}, want: "sops-decrypt a.yaml:1 apiVersion"},
		"plain in data":   {in: inData("X=hunter2\n" + env), want: "plain-secret a.yaml:5 data.f.X"},
		"regex on dotenv": {in: files{k: envs, "db.env": encryptAs(t, asDotenv, "P=hunter2\n", dataRegex, key)}, want: "plain-secret db.env:1 P"},
		"unused dotenv":   {in: files{"db.env": encryptAs(t, asDotenv, "P=hunter2\n", dataRegex, key)}, want: "plain-secret db.env:1 P"},
		"binary as envs":  {in: files{k: envs, "db.env": encryptAs(t, asBinary, "P=hunter2\n", "", key)}, want: "sops-decrypt db.env:1"},
		"appended":        {in: edit("stringData:\n", "stringData:\n  extra: hunter2\n"), want: "plain-secret a.yaml:6 stringData.extra"},
		"variable":        {in: edit("stringData:\n", "stringData:\n  extra: ${X}\n"), want: "sops-decrypt a.yaml:6 stringData.extra"},
		"config map":      {in: edit("kind: Secret", "kind: ConfigMap\ndata: {p: hunter2}"), want: "plain-secret a.yaml:3 data.p"},
		"uncovered":       {in: edit(dataRegex, "^data$"), want: "sops-decrypt a.yaml:6 stringData.password"},
		"no metadata":     {in: files{"a.yaml": bare}, want: "sops-decrypt a.yaml:6 stringData.password"},
		"no env metadata": {in: files{k: envs, "db.env": regexp.MustCompile(`(?m)^sops_.*`).ReplaceAllString(env, "")}, want: "sops-decrypt db.env:2 P"},
		"bad metadata":    {in: edit("lastmodified: ", "lastmodified: hunter2"), want: "sops-decrypt a.yaml:"},
		"list":            {in: files{"a.yaml": encrypt("kind: List\nitems: [{kind: Secret, data: {p: hunter2}}]")}, want: "sops-decrypt a.yaml:5"},
		"renamed key":     {in: edit("password", "pass"), withKey: "sops-decrypt a.yaml:6 stringData.pass "},
		"renamed object":  {in: edit("name: db", "name: web"), withKey: "sops-mac a.yaml"},
		"cut":             {in: files{"a.yaml": half}, withKey: "sops-mac a.yaml"},
		"joined":          {in: files{"a.yaml": one + "---\n" + encrypt(secret)}, withKey: "sops-mac a.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, guardFiles(t, c.in, Options{}), c.want)
			expect(t, guardFiles(t, c.in, Options{Keys: &Keys{[]age.Identity{key}}}), c.want+c.withKey)
		})
	}
}

func TestRecipients(t *testing.T) {
	a, b, other := newKey(), newKey(), newKey().Recipient().String()
	groups := files{"a.yaml": strings.ReplaceAll(encryptAs(t, asYAML, secret+"---\n"+secret, dataRegex, a, b), "name: db", "name: x")}
	expect(t, guardFiles(t, groups, Options{Recipients: []string{a.Recipient().String(), b.Recipient().String()}}), "")
	expect(t, guardFiles(t, groups, Options{Recipients: []string{other}}), "sops-recipient a.yaml")
	expect(t, guardFiles(t, groups, Options{Recipients: []string{a.String()}}), "sops-recipient  entry 1")
	expect(t, guardFiles(t, groups, Options{Keys: &Keys{[]age.Identity{a}}}), "")
	expect(t, guardFiles(t, groups, Options{Keys: &Keys{[]age.Identity{a, b}}}), "sops-mac a.yaml")

	const arn, created = "arn:aws:kms:eu-west-1:1:key/a", `created_at: "2026-01-02T03:04:05Z", enc: x`
	cloud := files{"a.yaml": strings.Replace(encryptAs(t, asYAML, secret, dataRegex, a), "sops:\n",
		"sops:\n  pgp: [{fp: AB12CD34, "+created+"}]\n  kms: [{arn: '"+arn+"', role: r, "+created+"}]\n", 1)}
	expect(t, guardFiles(t, cloud, Options{Recipients: []string{"ab12 cd34", arn}}), "")
	expect(t, guardFiles(t, cloud, Options{Recipients: []string{"AB12", arn + "b"}}), "sops-recipient; sops-recipient")
}

func TestIsEncrypted(t *testing.T) {
	key := newKey()
	deep := "deep: " + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "\n---\n"
	for content, want := range map[string]bool{
		deep + encryptAs(t, asYAML, secret, dataRegex, key): true,
		deep + "a: ENC[x]": false,
		secret + "---\n" + encryptAs(t, asYAML, secret, dataRegex, key): true,
		encryptAs(t, asDotenv, "A=b", "", key):                          true,
		encryptAs(t, asINI, "[a]\nb=c", "", key):                        true,
		encryptAs(t, asBinary, "\x00\xff", "", key):                     true,
		"spec: {decryption: {provider: sops}}":                          false,
		"sops: {mac: {type: string}} # ENC[":                            false,
		"data:\n  a: |\n    sops:\n      mac: ENC[x]\n":                 false,
		"data:\n  a: |\n    sops_mac=ENC[x]\n":                          false,
	} {
		if IsEncrypted(yamldoc.NewParser(limit.Limits{}), []byte(content)) != want {
			t.Errorf("want %t for\n%s", want, content)
		}
	}
}

func TestEncryptRefuses(t *testing.T) {
	key := newKey()
	public := []string{key.Recipient().String()}
	for content, recipients := range map[string][]string{
		secret: nil, secret + "\n": {key.String()}, "a: *hunter2": public, "": public, string(must(Encrypt([]byte(secret), public))): public,
	} {
		_, err := Encrypt([]byte(content), recipients)
		if err == nil || strings.Contains(err.Error(), sentinel) || strings.Contains(err.Error(), key.String()) {
			t.Errorf("error %v for\n%s", err, content)
		}
	}
}

func TestLoadKeys(t *testing.T) {
	key, dir := newKey().String(), t.TempDir()
	name := filepath.Join(dir, "sops", "age", "keys.txt")
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte("# created\r\n"+key+"\r\nAGE-PLUGIN-X-1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for i, c := range []struct {
		env   map[string]string
		count int
		fails bool
	}{
		{env: map[string]string{"HOME": dir, "SOPS_AGE_KEY_CMD": "false"}},
		{env: map[string]string{"SOPS_AGE_KEY": key + " " + key, "SOPS_AGE_KEY_FILE": name}, count: 3},
		{env: map[string]string{"XDG_CONFIG_HOME": dir, "AppData": dir}, count: 1},
		{env: map[string]string{"SOPS_AGE_KEY": key + "X"}, fails: true},
		{env: map[string]string{"SOPS_AGE_KEY_FILE": key}, fails: true},
	} {
		keys, err := LoadKeys(func(name string) string { return c.env[name] })
		if (err != nil) != c.fails || (keys == nil) != (c.count == 0) || keys != nil && len(keys.identities) != c.count {
			t.Errorf("case %d: got keys %t, error %v", i, keys != nil, err)
		}
		if strings.Contains(fmt.Sprint(err, report.Findings(err)), key) {
			t.Errorf("case %d: the error shows the key", i)
		}
	}
}

func TestKeyFileAsItWasSaved(t *testing.T) {
	texttest.EachFile(t, "# created\n"+newKey().String()+" \n", func(t *testing.T, file string) {
		keys, err := LoadKeys(func(name string) string { return map[string]string{"SOPS_AGE_KEY_FILE": file}[name] })
		if err != nil || keys == nil || len(keys.identities) != 1 {
			t.Errorf("got keys %t, error %v", keys != nil, err)
		}
	})
}
