# Each target first installs what it lacks; see scripts/setup.

SHELL := bash
TOOLS := nginx rust binaryen node java kubernetes shellcheck helm prometheus
export PATH := $(subst bin: ,bin:,$(TOOLS:%=$(CURDIR)/.tools/%/bin:))$(PATH)

ARGS ?= --demo
FUZZ_SECONDS ?= 60
# Other people's published files. Without them, the tests that read them are counted as ignored.
export ALLOT_TEST_DATA ?= $(realpath ../shared/data)
# The one other ignored test writes a fixture into the repository.
WITH_DATA := --include-ignored --skip write_the_store_of_this_format
WASM := --package allot --lib --no-default-features --features hydrate --target wasm32-unknown-unknown

# $(call with_client,PROFILE,FOLDER,COMMAND): compiles the client, then runs a cargo command whose
# build embeds it. Both builds use one folder, so the second reuses the first's compiled macros.
define with_client
	@echo "make: step 1 of 2: compiling the console's WebAssembly client" >&2
	cargo build --locked --profile $(1) $(WASM)
	@echo "make: step 2 of 2: compiling the server and the commands" >&2
	ALLOT_CLIENT=$(or $(CARGO_TARGET_DIR),target)/wasm32-unknown-unknown/$(2)/allot.wasm cargo $(3)
endef

.PHONY: run build dev dist check-install test test-peers bench fuzz lint setup setup-browser setup-peers

# Serves the demo from a lightly optimised build, or: make run ARGS="--file nodes.json"
run: setup
	@echo "make: the first build takes about 5 minutes on 2 cores; the console's address follows it" >&2
	$(call with_client,quick,quick,run --locked --profile quick -- serve $(ARGS))

# The whole product, fully optimised, client and assets inside, at target/release/allot.
build: setup
	scripts/setup optimiser
	@echo "make: this takes about 10 minutes on 2 cores, and prints little while it compiles the client" >&2
	ALLOT_CLIENT=require cargo build --release --locked

# As `run`, with assertions on and incremental compilation: quicker to build after an edit.
dev: setup
	$(call with_client,dev,debug,run --locked -- serve $(ARGS))

# An archive of the binary, its completions and manual, the licence and a systemd unit.
dist: build
	scripts/dist

# Tries that archive, `cargo install --path` and `cargo install --git`.
check-install: build setup-browser
	scripts/check-install

# Unit, property, CLI and browser tests.
test: setup setup-browser
	$(call with_client,dev,debug,test --locked --workspace -- $(if $(ALLOT_TEST_DATA),$(WITH_DATA)))
	cd end2end && npm test

# Compares Allot with a real YARN ResourceManager, Kubernetes API server and Prometheus.
test-peers: setup setup-browser setup-peers
	$(call with_client,dev,debug,build --locked)
	cd end2end && npm run test-peers

# The figures in docs/performance.md.
bench: build setup-browser setup-peers
	scripts/setup time
	cd end2end && npm run --silent bench

# Searches for input that breaks a parser, for FUZZ_SECONDS each.
fuzz: setup
	scripts/fuzz $(FUZZ_SECONDS)

lint: setup setup-browser
	scripts/setup shellcheck
	scripts/setup helm
	cargo fmt --all --check
	ALLOT_CLIENT=skip cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked $(WASM) -- -D warnings
	cd end2end && npm run lint
	shellcheck .ci/run scripts/* $$(grep -rlE '^#!.*sh$$' end2end/peers)
	helm lint --strict --quiet deploy/helm/allot --set mode=read-only
	helm lint --strict --quiet deploy/helm/allot --set mode=scheduling

setup:
	scripts/setup rust

setup-browser:
	scripts/setup browser

setup-peers:
	scripts/setup peers
