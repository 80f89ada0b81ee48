export CGO_ENABLED := 0

.PHONY: build test race fuzz lint e2e bench cross generate crds clean

build:
	go build -o bin/fluxpack ./cmd/fluxpack

test:
	go test -timeout 30m ./...

# The most concurrent packages, and the scenarios, which drive all the others. It needs a C compiler.
race: export CGO_ENABLED := 1
race: export GORACE := atexit_sleep_ms=0
race:
	go test -race $(addprefix ./internal/,memo source source/cache compose kube/yamldoc kube/kustomize kube/kustomize/builder \
		cluster artifact/pack pipeline push oci/registry transport)
	go test -race -timeout 50m ./internal/cli/scenario -run '^TestScript$$'

# Runs each fuzz target in turn. A find lands in its package's testdata/fuzz: commit it with the fix.
# By default Go would spend up to a minute on shrinking each input that reaches new code.
FUZZTIME ?= 30s
fuzz:
	set -e; for file in $$(grep -rl --include='*_test.go' '^func Fuzz' internal); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9]*\).*/\1/p' $$file); do \
			go test ./$$(dirname $$file) -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x $(FUZZFLAGS); \
		done; \
	done

# e2e is a module of its own, which ./... does not reach.
# The linter caches findings by content but with absolute paths. Those of another
# checkout would slip past the exclusions by path, so each location has its own cache.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache-$(firstword $(shell pwd | cksum))
lint:
	set -e; linter=$$(e2e/install.sh lint)/bin/golangci-lint; \
	for module in . e2e; do \
		(cd $$module && go mod tidy -diff && go vet ./... && "$$linter" run); \
	done

# The first installation compiles Flux, so it runs outside the tests' time limit.
e2e:
	e2e/install.sh rig
	go -C e2e test -count=1 -timeout 50m -v ./...

# ONLY is a regular expression for the workloads to run, such as "One app, direct". docs/performance.md lists them.
bench:
	go -C e2e run ./bench -tools "$$(e2e/install.sh bench)" -only '$(ONLY)'

# Nothing runs these, so they are compiled without optimisation.
cross:
	GOOS=windows GOARCH=amd64 go build -gcflags 'all=-N -l' -o /dev/null ./cmd/fluxpack
	GOOS=darwin GOARCH=arm64 go build -gcflags 'all=-N -l' -o /dev/null ./cmd/fluxpack

# Rewrites schema/fluxpack.schema.json, docs/commands.md, docs/rules.md and the embedded parts of Kubernetes' schemas.
generate:
	go test ./internal/config ./internal/cli ./internal/report ./internal/kube/apiserver ./internal/kube/kustomize/builder \
		-run '^TestGenerated' -update

# Rewrites Flux's embedded CRDs from the modules in internal/kube/flux/crds/gen/modules.txt.
crds:
	go generate ./internal/kube/flux/crds

clean:
	rm -rf bin dist
