# Each target first installs what it lacks; see scripts/setup.

SHELL := bash
TOOLS := nginx rust binaryen node java kubernetes shellcheck helm prometheus fuzz
export PATH := $(subst bin: ,bin:,$(TOOLS:%=$(CURDIR)/.tools/%/bin:))$(PATH)

ARGS ?= --demo
FUZZ_SECONDS ?= 60
WASM := --package allot --lib --no-default-features --features hydrate --target wasm32-unknown-unknown

.PHONY: run build dev dist check-install test test-peers bench fuzz lint setup setup-browser setup-peers

# Builds the product and serves the demo, or: make run ARGS="--file nodes.json"
run: build
	target/release/allot serve $(ARGS)

# The whole product, client and assets inside, at target/release/allot.
build: setup
	scripts/setup optimiser
	ALLOT_CLIENT=require cargo build --release --locked

# As `run`, unoptimised: quicker to build after an edit.
dev: setup
	ALLOT_CLIENT=require cargo run --locked -- serve $(ARGS)

# An archive of the binary, its completions and manual, the licence and a systemd unit.
dist: build
	scripts/dist

# Tries that archive, `cargo install --path` and `cargo install --git`.
check-install: build setup-browser
	scripts/check-install

# Unit, property, CLI and browser tests.
test: setup setup-browser
	ALLOT_CLIENT=require cargo test --locked
	cd end2end && npm test

# Compares Allot with a real YARN ResourceManager, Kubernetes API server and Prometheus.
test-peers: setup setup-browser setup-peers
	ALLOT_CLIENT=require cargo build --locked
	cd end2end && npm run test-peers

# The figures in docs/performance.md.
bench: build setup-browser setup-peers
	scripts/setup time
	cd end2end && npm run --silent bench

# Searches for input that breaks a parser, for FUZZ_SECONDS each.
fuzz: setup
	scripts/setup fuzz
	scripts/fuzz $(FUZZ_SECONDS)

lint: setup setup-browser
	scripts/setup shellcheck
	scripts/setup helm
	cargo fmt --all --check
	ALLOT_CLIENT=skip cargo clippy --locked --all-targets -- -D warnings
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
