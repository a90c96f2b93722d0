# The one image for all jobs: a pod starts the flint command, which fetches the job's binary by its hash.
# From the repository's root: docker build -f kubernetes/Dockerfile -t REGISTRY/flint .
# buildah and podman take the same arguments.

ARG GO_IMAGE=docker.io/library/golang:1.26
# The default has certificates and time zones, and no shell. Flint itself needs nothing, so scratch works too.
ARG BASE_IMAGE=gcr.io/distroless/static-debian12:nonroot

FROM --platform=$BUILDPLATFORM $GO_IMAGE AS build
ARG TARGETARCH
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -ldflags=-s -o /flint ./cmd/flint

FROM $BASE_IMAGE
COPY --from=build /flint /usr/local/bin/flint
USER 65532:65532
ENTRYPOINT ["flint"]
