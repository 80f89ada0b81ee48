package sourcetest

import (
	"os"
	"regexp"
	"strings"
)

var cloudVariableRE = regexp.MustCompile(`^(AWS|AZURE|GOOGLE|GCE|CLOUDSDK|IDENTITY|MSI|IMDS)_`)

// CloudEnv returns the variables that keep the clouds' SDKs from the host's
// settings, its credentials and every metadata service.
func CloudEnv() map[string]string {
	env := map[string]string{}
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); cloudVariableRE.MatchString(name) {
			env[name] = ""
		}
	}
	env["AWS_EC2_METADATA_DISABLED"] = "true"
	env["AWS_CONFIG_FILE"] = os.DevNull
	env["AWS_SHARED_CREDENTIALS_FILE"] = os.DevNull
	env["AZURE_TOKEN_CREDENTIALS"] = "EnvironmentCredential"
	// Google's libraries have no switch. A host that no URL can hold ends the
	// look-up before it opens a connection.
	env["GCE_METADATA_HOST"] = "switched off"
	return env
}
