# Narrow test, race, lint or integration with PKG, as in: make integration PKG=./internal/ship/...
# Pass flags to go test or the benchmark with ARGS, as in: make bench ARGS='--mb 100'
PKG ?= ./...

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= dist

.PHONY: build dist cross test race lint integration bench docs promises

# The flint command and the examples, in bin/.
build:
	CGO_ENABLED=0 go build -o bin/ ./cmd/... ./examples/...

# An archive of the flint command for each platform, and their checksums.
dist:
	mkdir -p $(DIST)
	for platform in $(PLATFORMS); do \
		name=flint-$${platform%/*}-$${platform#*/}; \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -o $(DIST)/$$name/ ./cmd/flint && \
		cp -R README.md docs $(DIST)/$$name && tar -C $(DIST) -czf $(DIST)/$$name.tar.gz $$name && rm -r $(DIST)/$$name || exit; \
	done
	cd $(DIST) && $$(command -v sha256sum || echo shasum -a 256) *.tar.gz > SHA256SUMS

# Everything must compile here, and without cgo for the other system and the other processor.
cross:
	go build ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build -gcflags='all=-dwarf=false -N -l' ./...

test:
	go test $(PKG) $(ARGS)

# The packages that are left out test programs which they build themselves, so the detector would see nothing of those,
# or are tools that run no tasks.
race:
	go test -race -short $$(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' $(PKG) | grep -vE '/(examples|clustertest|promise|proctest|vet|bench|rebuild)$$') $(ARGS)

lint:
	bin=$$(.ci/install golangci-lint) && "$$bin/golangci-lint" run --allow-parallel-runners $(PKG)

# Tests that are slow or need other programs have the tag integration, and names that start with TestIntegration.
# Packages in which no file has a tag are left out, since even to start their tests takes time.
integration:
	.ci/install gcc qemu-user network
	go test -tags integration -run '^TestIntegration' -timeout 60m $$(go list -f '{{if .IgnoredGoFiles}}{{.ImportPath}}{{end}}' $(PKG)) $(ARGS)

bench:
	go run ./bench $(ARGS)

docs:
	go generate ./internal/base/conf

# Records what is new in the API, the flags, the settings and the routes. It never drops a promise.
promises:
	go test ./internal/testing/promise ./cmd/flint ./internal/base/conf ./internal/cluster/standalone/clustertest -run '^TestPromised' -record
