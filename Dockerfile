# The whole product, client and assets inside: docker build --tag allot:0.1.0 .

FROM rust:1.96-trixie AS build
RUN rustup target add wasm32-unknown-unknown \
    && apt-get update \
    && apt-get install --yes --no-install-recommends binaryen \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    ALLOT_CLIENT=require cargo build --release --locked \
    && cp target/release/allot /allot

# The same Debian release as above, for the same C library.
FROM debian:trixie-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /allot /usr/local/bin/allot
COPY LICENSE /usr/share/doc/allot/
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["allot"]
CMD ["--help"]
