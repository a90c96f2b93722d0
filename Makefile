# Narrow test, race, lint or integration with PKG, as in: make integration PKG=./internal/ship/...
# Pass flags to go test or the benchmark with ARGS, as in: make bench ARGS='--mb 100'
PKG ?= ./...

.PHONY: build cross test race lint integration bench docs

# The flint command and the examples, in bin/.
build:
	CGO_ENABLED=0 go build -o bin/ ./cmd/... ./examples/...

# Everything must compile here, and without cgo for the other system and the other processor.
cross:
	go build ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build ./...

test:
	go test $(PKG) $(ARGS)

race:
	go test -race $(PKG) $(ARGS)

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
	go generate ./internal/conf
