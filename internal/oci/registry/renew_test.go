package registry_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
)

func TestLoginIsRenewed(t *testing.T) {
	for name, c := range map[string]struct {
		firstLasts time.Duration
		refusal    int
	}{
		"before its end": {time.Second, http.StatusTeapot},
		"after a 401":    {time.Hour, http.StatusUnauthorized},
		"after a 403":    {time.Hour, http.StatusForbidden},
	} {
		t.Run(name, func(t *testing.T) {
			var logins, oldest atomic.Int32
			reg := registrytest.Start(t, registrytest.WithHook(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if _, password, _ := r.BasicAuth(); oldest.Load() > 0 && password < fmt.Sprint("s3cret", oldest.Load()) {
					registrytest.Refuse(w, c.refusal, "DENIED", "token "+password+" has expired")
					return
				}
				next.ServeHTTP(w, r)
			}))
			client := connect(reg, reg.Host, registry.Host{Login: func(context.Context, url.URL, http.RoundTripper) (registry.Account, error) {
				n, lasts := logins.Add(1), time.Hour
				if n == 1 {
					lasts = c.firstLasts
				}
				return registry.Account{User: "u", Password: fmt.Sprint("s3cret", n), Expires: time.Now().Add(lasts)}, nil
			}})
			if err := writeAndRead(t.Context(), client, latest("localhost:1", "app")); err != nil || logins.Load() != 0 {
				t.Fatalf("another host: %d logins, %v", logins.Load(), err)
			}
			if err := writeAndRead(t.Context(), client, latest(reg.Host, "app")); err != nil {
				t.Fatal(err)
			}
			oldest.Store(2)
			var readers sync.WaitGroup
			for range 8 {
				readers.Go(func() {
					if _, err := client.Head(t.Context(), latest(reg.Host, "app")); err != nil {
						t.Error(err)
					}
				})
			}
			readers.Wait()
			if logins.Load() != 2 {
				t.Errorf("%d logins, want 2", logins.Load())
			}
			oldest.Store(9)
			_, err := client.Manifest(t.Context(), latest(reg.Host, "app"))
			wantError(t, err, remote, "token *** has expired")
		})
	}
}
