VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
SERVICES := $(or $(GALE_SERVICES),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/gale/services)
# The go command fetches the version that go.mod names, where the installed one is another.
export GOTOOLCHAIN ?= go$(shell awk '$$1 == "go" { print $$2 }' go.mod)

.PHONY: build page demo test e2e chaos fuzz soak lint bench docs release clean

build: page
	CGO_ENABLED=0 go build -trimpath -ldflags '-X github.com/galestream/gale/cmd.stamped=$(VERSION)' -o bin/gale ./cmd/gale

# The console's page, which the binary embeds. Without Node.js it is skipped.
page:
	@scripts/page build

demo: build
	@CGO_ENABLED=0 go run -trimpath ./examples/demo bin/gale examples/demo/demo.yaml

test: build
	@scripts/test -race ./...
	@scripts/page test
	@scripts/page e2e

# The whole-binary scenarios at full size; `make test` runs them scaled down.
e2e: page
	@GALE_E2E_FULL=1 GALE_REQUIRE_SERVICES=1 scripts/test -timeout 60m ./e2e

# Every fuzz test, for FUZZTIME each. ONLY=CSV runs those whose package or name matches.
fuzz:
	@scripts/fuzz '$(or $(FUZZTIME),30s)' '$(ONLY)'

# Faults from a seed, and then a gale with a planted fault; see docs/faults.md.
chaos:
	scripts/services rabbitmq kafka kcat postgres
	GALE_E2E_FULL=1 GALE_REQUIRE_SERVICES=1 go test ./e2e -v -count=1 -timeout 0 -run '^TestChaos' \
		-chaos.seed $(or $(SEED),1) -chaos.faults $(or $(FAULTS),200)

# Twenty minutes of load and churn, after which nothing may have leaked.
soak:
	scripts/services rabbitmq kafka
	GALE_SOAK=20m GALE_REQUIRE_SERVICES=1 go test ./e2e -run '^TestSoak$$' -count=1 -v -timeout 40m

# The linter's cache holds absolute paths, so checkouts cannot share one.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
lint:
	scripts/services golangci-lint
	$(SERVICES)/golangci-lint/bin/golangci-lint run
	cd examples/gobolt && $(SERVICES)/golangci-lint/bin/golangci-lint run
	go mod tidy -diff
	scripts/page lint

# BENTO names a binary to compare with. ONLY=kafka runs one workload, and FLAGS='-rounds 1' goes to it.
bench:
	scripts/services rabbitmq kafka multilang postgres mysql
ifneq ($(ONLY),wide)
	-scripts/services storm
	-scripts/services flink
	PATH="$(SERVICES)/storm/bin:$(SERVICES)/flink/bin:$$PATH" STORM_LIB="$(SERVICES)/storm/libs" FLINK_LIB="$(SERVICES)/flink/libs" \
		go test ./bench -run '^$$' -bench '/$(ONLY)' -benchtime 1x -timeout 3h $(FLAGS)
endif
ifeq ($(or $(ONLY),wide),wide)
	go test ./bench/wide -run '^$$' -bench . -benchtime 1x -timeout 1h $(if $(ONLY),$(FLAGS))
endif

# Rewrites docs/reference from the config structs.
docs:
	go test ./cmd -run TestReference -update

# Archives for every platform, in dist/. Whatever the binary embeds is a prerequisite here.
release:
	rm -rf dist internal/console/page/built
	scripts/page --required build
	go run ./scripts/release -version '$(VERSION)' -out dist

clean:
	rm -rf bin dist internal/console/page/built
