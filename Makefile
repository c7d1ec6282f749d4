# `make test` needs only Go and Node. `make test-full` also installs and starts
# real servers and models.

LINT_VERSION := 2.12.2
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/chela-dev
LINT := $(TOOLS)/golangci-lint-$(LINT_VERSION)/bin/golangci-lint
APIDIFF_VERSION := v0.0.0-20261009195045-ca0d7ba23607
APIDIFF := $(TOOLS)/apidiff-$(APIDIFF_VERSION)/apidiff
GORELEASER_VERSION := 2.11.2
GORELEASER ?= $(TOOLS)/goreleaser-$(GORELEASER_VERSION)/bin/goreleaser

.PHONY: api api-record build check-pruning check-typescript eval home-fixture lint lint-main lint-oracle release test test-full typescript

# The compiler, the linker and the linter otherwise spend much of their time collecting garbage.
export GOGC := 400

build:
	CGO_ENABLED=0 go build -tags goolm -trimpath -ldflags='-s -w' -o chela ./cmd/chela

# Compiling takes most of the time, so every step uses the same flags and shares the result.
# SQLite and QuickJS are translated C, in which the race detector finds nothing.
# Their Go drivers must keep it: they hold copies of generic sync code that the linker shares.
# wazero's compiler runs only in a child process, and would take minutes over PDFium. Its
# engine keeps the detector, for the same reason as those drivers.
WAZERO := github.com/tetratelabs/wazero/internal/engine/wazevo
RACE_FLAGS := -race -gcflags=modernc.org/...=-race=false $(foreach part,frontend ssa backend/...,-gcflags=$(WAZERO)/$(part)=-race=false) \
	-gcflags=modernc.org/sqlite=-dwarf=false -gcflags=modernc.org/sqlite/vtab=-dwarf=false
# The race detector needs cgo, and so a C compiler with its library's headers.
HAS_CGO := $(shell [ "$$(go env CGO_ENABLED)" = 1 ] \
	&& echo 'int main(void) { return 0; }' | $$(go env CC) -include stdlib.h -x c -o /dev/null - 2>/dev/null && echo 1)
test: export CGO_ENABLED := $(or $(HAS_CGO),0)
test: export GOFLAGS += -tags=goolm -gcflags=all=-dwarf=false $(if $(HAS_CGO),$(RACE_FLAGS))
test: lint-main api check-typescript
	$(if $(HAS_CGO),,@echo "No C compiler was found, so the tests run without the race detector.")
	go test -vet=off $$(go list ./... | grep -v /e2e)

lint: lint-main lint-oracle

# This includes go vet.
lint-main: $(LINT)
	$(LINT) run --allow-parallel-runners

# This downloads and compiles four vendors' SDKs, so it goes with the slow tests.
lint-oracle: $(LINT)
	cd oracle && $(LINT) run --allow-parallel-runners

test-full: export CGO_ENABLED := 0
test-full: export GOFLAGS += -gcflags=all=-dwarf=false
test-full: lint-oracle web/node_modules
	TOOLS=$(TOOLS) scripts/test-full

# Everyday jobs with a real model, which may cost money. ARGS=-h lists the options.
eval:
	go build -tags goolm -o chela ./cmd/chela
	go run -tags goolm ./eval -chela ./chela $(ARGS)

# What TypeScript compiles to is committed, so that `go build` needs no Node.
TYPESCRIPT := sidecar web
BUILT := internal/extend/plugin/built internal/extend/whatsapp/built internal/gateway/dashboard/built

typescript: $(TYPESCRIPT:%=%/node_modules)
	for dir in $(TYPESCRIPT); do npm run --silent --prefix $$dir build || exit; done

check-typescript: $(TYPESCRIPT:%=%/node_modules)
	for dir in $(TYPESCRIPT); do npm run --silent --prefix $$dir check || exit; done
	before=$$(cksum $(BUILT:%=%/*)); $(MAKE) --silent typescript; test "$$before" = "$$(cksum $(BUILT:%=%/*))" \
		|| { echo "the built files were stale: commit what make typescript has written"; exit 1; }

%/node_modules: %/package-lock.json
	npm ci --prefix $* --silent --ignore-scripts --no-audit --no-fund && touch $@

api: $(APIDIFF)
	APIDIFF=$(APIDIFF) scripts/apidiff

api-record: api
	go test . -run TestTheAPI -record-api

# The version is the tag, with the commits since; before the first tag, 0.0.0 with the commit.
release: export CHELA_VERSION ?= $(patsubst v%,%,$(shell git describe --tags --match 'v*' --dirty 2>/dev/null || echo 0.0.0-g$$(git describe --always --dirty)))
release: $(GORELEASER) web/node_modules check-pruning
	$(GORELEASER) release --snapshot --clean --parallelism 1 --timeout 2h

# One method that is looked up by a variable name makes the linker keep every exported method.
check-pruning:
	deps=$$(CGO_ENABLED=0 go build -tags goolm -trimpath -ldflags='-s -w -dumpdep' -o /dev/null ./cmd/chela 2>&1) \
		&& ! printf '%s\n' "$$deps" | grep -m 5 '<ReflectMethod>'

home-fixture:
	go test ./e2e -count 1 -run TestWriteTheHomeFixture -write-home $(or $(NAME),$(error name the release, as in: make home-fixture NAME=v0.2))

$(GORELEASER):
	micromamba create --yes --quiet --prefix $(dir $(@D)) --channel conda-forge goreleaser=$(GORELEASER_VERSION)

$(APIDIFF):
	GOBIN=$(@D) go install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)

# A prebuilt linter saves minutes of compiling where micromamba is at hand.
$(LINT):
	micromamba create --yes --quiet --prefix $(dir $(@D)) --channel conda-forge golangci-lint=$(LINT_VERSION) \
		|| GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
