package ci

import (
	"encoding/json"
	"testing"
)

// FuzzDefuse checks that no text keeps a workflow command, and that JSON keeps its value.
func FuzzDefuse(f *testing.F) {
	f.Add("a\r \u200b::stop-commands::b ###[[error]")
	f.Fuzz(func(t *testing.T, text string) {
		if got := Defuse(text); HasCommand(got) {
			t.Fatalf("%q has a command", got)
		}
		document, err := json.Marshal(text)
		defused := DefuseJSON(string(document))
		var before, after string
		if err != nil || json.Unmarshal(document, &before) != nil || json.Unmarshal([]byte(defused), &after) != nil {
			t.Fatalf("%q is no JSON", defused)
		}
		if before != after || HasCommand(defused) {
			t.Fatalf("%s became %s", document, defused)
		}
	})
}
