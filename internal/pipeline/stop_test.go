package pipeline

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Parsing stands for any work that cannot be interrupted. Each run is held for good at one text, and then cancelled.
func TestARunStopsWhicheverTextItIsParsing(t *testing.T) {
	for name, command := range map[string]func(ctx context.Context, req Request, out string) *report.Report{
		"build": func(ctx context.Context, req Request, out string) *report.Report {
			return Build(ctx, req, Outputs{Dir: out})
		},
		"objects": func(ctx context.Context, req Request, _ string) *report.Report { return Objects(ctx, req, Listing{}) },
		"diff":    func(ctx context.Context, req Request, _ string) *report.Report { return Diff(ctx, req, "") },
		"push": func(ctx context.Context, req Request, _ string) *report.Report {
			return Push(ctx, req, Publishing{}, "")
		},
		"render": func(ctx context.Context, req Request, _ string) *report.Report {
			_, rep := RenderSync(ctx, req, "", "")
			return rep
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := func(version string) map[string]string {
				return map[string]string{
					"in/kustomization.yaml": "resources: [a.yaml]", "in/a.yaml": configMapText("a") + "# " + version, "in/notes.txt": version,
				}
			}
			s := newSite(t, "{name: app, url: REG/app, include: [{overlay: in}, {fromPath: in/notes.txt}]}")
			s.passed(Push(t.Context(), s.request(files("old")), Publishing{}, ""))
			for held := int64(1); ; held++ {
				ctx, cancel := context.WithCancel(t.Context())
				req, out := s.request(files("new")), filepath.Join(t.TempDir(), "out")
				var parsed atomic.Int64
				req.Parser = yamldoc.NewParser(limit.Limits{})
				req.Parser.Observe = func([]byte) {
					if parsed.Add(1) == held {
						cancel()
						<-t.Context().Done()
					}
				}
				rep := command(ctx, req, out)
				cancel()
				if parsed.Load() < held {
					if s.passed(rep); held == 1 {
						t.Fatal("nothing was parsed")
					}
					return
				}
				s.refused(rep, context.Canceled.Error())
				if _, err := os.Stat(out); err == nil || len(rep.Artifacts) != 1 {
					t.Errorf("held at text %d: the output was written, or the report lacks the artifact", held)
				}
			}
		})
	}
}
