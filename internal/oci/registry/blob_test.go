package registry_test

import (
	"errors"
	"io"
	"net/http"
	"testing"

	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
)

func TestDamageIsToldFromAFailingRegistry(t *testing.T) {
	answer := func(body string) registrytest.Hook {
		return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { _, _ = io.WriteString(w, body) }
	}
	unmarked := func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Transfer-Encoding", "identity")
		_, _ = io.WriteString(w, "the")
	}
	tests := map[string]struct {
		hook    registrytest.Hook
		damaged bool
	}{
		"lost":              {refuse(404, "BLOB_UNKNOWN", "no such blob"), true},
		"empty":             {answer(""), true},
		"shorter":           {answer("the"), true},
		"longer":            {answer("the files, and more"), true},
		"other bytes":       {answer("THE FILES"), true},
		"broken off":        {registrytest.Truncate, false},
		"cut with no trace": {unmarked, false},
		"no answer":         {registrytest.LoseAnswer, false},
		"a web page":        {answer("<html><body>Please log in</body></html>"), false},
		"unavailable":       {registrytest.Unavailable, false},
		"denied":            {refuse(403, "DENIED", "no"), false},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			reg := registrytest.Start(t, registrytest.WithHook(registrytest.When(pathHas("/blobs/"), tt.hook)))
			reg.Publish("app", "latest", nil, files)
			_, err := connect(reg, "", registry.Host{}).Content(t.Context(), latest(reg.Host, "app"), "")
			wantError(t, err, remote, reg.Host)
			if errors.Is(err, registry.ErrDamaged) != tt.damaged || errors.Is(err, registry.ErrNotFound) != (name == "lost") {
				t.Errorf("%v is of the wrong kind", err)
			}
		})
	}
}
