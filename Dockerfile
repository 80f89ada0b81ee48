# Any image with Go, sh and CA roots at Debian's path.
ARG BUILD_IMAGE=docker.io/library/golang:1.26
# Any image with sh and grep, which GitLab needs, and the tr that templates/ uses.
ARG RUNTIME_IMAGE=docker.io/library/busybox:1.37

# Go cross-compiles and the last stage runs nothing, so no platform is emulated.
FROM --platform=$BUILDPLATFORM $BUILD_IMAGE AS build
ARG TARGETOS
ARG TARGETARCH
ARG VERSION
WORKDIR /src
COPY go.mod go.sum ./
COPY cmd cmd
COPY internal internal
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
      -ldflags "-s -w -X github.com/fluxpack/fluxpack/internal/cli.releaseVersion=$VERSION" \
      -o /out/fluxpack ./cmd/fluxpack
# Writable by all, like /tmp, so that the cache also works under "docker run --user".
RUN mkdir -p /out/home && mkdir -m 1777 /out/home/fluxpack

FROM $RUNTIME_IMAGE
ARG VERSION
LABEL org.opencontainers.image.title="fluxpack" \
      org.opencontainers.image.description="Composes, checks and pushes OCI artifacts for Flux" \
      org.opencontainers.image.version="$VERSION"
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/home/ /home/
COPY --from=build /out/fluxpack /usr/local/bin/
# The user has no entry in /etc/passwd, so Go takes its name and home from here.
ENV HOME=/home/fluxpack USER=fluxpack
# Numeric, so that Kubernetes can enforce runAsNonRoot.
USER 65532:65532
WORKDIR /workspace
ENTRYPOINT ["fluxpack"]
CMD ["--help"]
