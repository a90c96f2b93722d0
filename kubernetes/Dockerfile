# The one image for all jobs: a pod starts the flint command, which fetches the job's binary by its hash.
# From the repository's root: docker build -f kubernetes/Dockerfile -t REGISTRY/flint .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETARCH
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags=-s -o /flint ./cmd/flint

# It has certificates and time zones, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /flint /usr/local/bin/flint
ENTRYPOINT ["flint"]
