GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := bin/golangci-lint-$(GOLANGCI_LINT_VERSION)
NFPM_VERSION := v2.48.0
NFPM := bin/nfpm-$(NFPM_VERSION)

.PHONY: build dist test crash-test fault-test fleet-load race lint vet bench fuzz

build:
	CGO_ENABLED=0 go build -trimpath -o bin/natron ./cmd/natron

# Archives, packages and their checksums, in dist/.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 freebsd/amd64 freebsd/arm64
dist: $(NFPM)
	packaging/dist.sh $(NFPM) $(PLATFORMS)

test:
	go test ./...

# Kills a real master under load. The ordinary tests do so 5 times.
KILLS ?= 50
SEED ?= 1
crash-test:
	go test ./e2e -count 1 -v -timeout 30m -run '^TestKillingTheMasterUnderLoad$$' -kills $(KILLS) -seed $(SEED)

# Holds a real master with many minions to its targets, on Linux. The ordinary tests try 50, untimed.
MINIONS ?= 10000
fleet-load:
	go test ./e2e -count 1 -v -timeout 30m -run '^TestFleetLoad$$' -minions $(MINIONS)

# Takes each of three masters through kill -9, SIGSTOP, a network partition and a restart, under load:
# as their own NATS servers, and on separate ones. The ordinary tests have a short form.
ROUNDS ?= 1
fault-test:
	go test ./e2e -count 1 -v -timeout 2h -run '^TestFaultsOfAClusterUnderLoad$$' -rounds $(ROUNDS) -seed $(SEED)

# The race detector needs a C compiler. Nothing else does. It is so slow that on two cores
# the end-to-end tests would starve the others, and both would starve a cluster.
race:
	go test -race $$(go list ./... | grep -v '/e2e$$')
	go test -race -skip '^TestFaultsOfAClusterUnderLoad$$' ./e2e
	go test -race -parallel 1 -run '^TestFaultsOfAClusterUnderLoad$$' ./e2e

lint: vet $(GOLANGCI_LINT)
	go mod tidy -diff
	$(GOLANGCI_LINT) run ./...

vet:
	for os in linux darwin freebsd; do CGO_ENABLED=0 GOOS=$$os go vet ./... || exit 1; done

bench:
	go test -p 1 -timeout 1h -run '^$$' -bench . -benchtime 3s ./...

# Runs every fuzz target in turn. With a time for a limit, Go 1.26 may fail a sound target as it stops.
FUZZTIME ?= 500000x
fuzz:
	@grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z]*' . | while IFS=': ' read -r file _ name; do \
		echo "$$name"; go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) "$$(dirname "$$file")" || exit 1; \
	done

$(GOLANGCI_LINT):
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
	mv bin/golangci-lint $@

$(NFPM):
	CGO_ENABLED=0 GOBIN=$(CURDIR)/bin go install -trimpath github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)
	mv bin/nfpm $@
