//! Builds the WebAssembly client and packs it, with the styles and icons, for the server to embed.
//!
//! `ALLOT_CLIENT` decides whether there is a client: `require` fails without one, and `skip` leaves
//! it out. Unset, a release build has it if the wasm target is installed, and a development build
//! does not, which keeps `cargo check` and clippy quick. It may also name a `.wasm` file that has
//! been compiled already: the Makefile does so, to compile the macros of both halves only once.

use std::error::Error;
use std::fmt::Write as _;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type BuildResult<T> = Result<T, Box<dyn Error>>;

const WASM_TARGET: &str = "wasm32-unknown-unknown";

fn main() -> BuildResult<()> {
    println!("cargo::rerun-if-changed=build.rs");
    // The nested build of the client runs this script too, and embeds nothing.
    if env::var_os("CARGO_FEATURE_SSR").is_none() {
        return Ok(());
    }
    println!("cargo::rerun-if-env-changed=ALLOT_CLIENT");
    println!("cargo::rerun-if-changed=style");
    println!("cargo::rerun-if-changed=public");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let release = env::var("PROFILE")? == "release";

    let sheets = read_folder(Path::new("style"))?.into_iter().flat_map(|(_, sheet)| sheet);
    let mut assets = vec![("allot.css".to_owned(), sheets.collect())];
    assets.extend(read_folder(Path::new("public"))?);
    let client = match env::var("ALLOT_CLIENT") {
        Ok(file) if file.ends_with(".wasm") => {
            println!("cargo::rerun-if-changed={file}");
            Some(PathBuf::from(file))
        }
        _ if wants_client(release)? => Some(compile_client(&out, release)?),
        _ => None,
    };
    if let Some(wasm) = &client {
        assets.extend(bind_client(wasm, &out, release)?);
    }
    write_table(&out, &assets, client.is_some(), release)
}

fn wants_client(release: bool) -> BuildResult<bool> {
    let default = match (env::var_os("LEPTOS_OUTPUT_NAME"), release) {
        (Some(_), _) => "require",
        (None, true) => "auto",
        (None, false) => "unasked",
    };
    let missing =
        format!("the Rust target {WASM_TARGET} is not installed; `make setup` installs it");
    let absence = match env::var("ALLOT_CLIENT").as_deref().unwrap_or(default) {
        "skip" => return Ok(false),
        "require" | "auto" if has_wasm_target()? => return Ok(true),
        "require" => return Err(missing.into()),
        "auto" => missing,
        "unasked" => "a development build has the client only with ALLOT_CLIENT=require".into(),
        other => return Err(format!("ALLOT_CLIENT is `{other}`; use `require` or `skip`").into()),
    };
    println!("cargo::warning=the console will be server-rendered only: {absence}");
    Ok(false)
}

fn has_wasm_target() -> BuildResult<bool> {
    let answer = Command::new(env::var("RUSTC")?)
        .args(["--print", "target-libdir", "--target", WASM_TARGET])
        .output()?;
    Ok(Path::new(String::from_utf8(answer.stdout)?.trim()).is_dir())
}

/// Compiles this package's library for the browser, and returns the path of the `.wasm` file.
fn compile_client(out: &Path, release: bool) -> BuildResult<PathBuf> {
    for input in ["src", "crates/model", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
    }
    let (profile, folder) =
        if release { ("wasm-release", "wasm-release") } else { ("dev", "debug") };
    // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out. The outer cargo holds the lock on its own
    // folder, so the client gets one beside it, which outlives a change of OUT_DIR.
    let target = out.ancestors().nth(4).unwrap_or(out).join("client");
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.args([
        "build",
        "--package=allot",
        "--lib",
        "--locked",
        "--no-default-features",
        "--features=hydrate",
    ]);
    cargo.args(["--target", WASM_TARGET, "--profile", profile]).arg("--target-dir").arg(&target);
    for (name, _) in env::vars_os() {
        let inherited =
            ["CARGO_FEATURE_", "CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER"];
        if inherited.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    if !cargo.status()?.success() {
        return Err("the WebAssembly client does not compile".into());
    }
    Ok(target.join(WASM_TARGET).join(folder).join("allot.wasm"))
}

/// Runs wasm-bindgen on the compiled client, and returns the files that a browser loads.
fn bind_client(wasm: &Path, out: &Path, release: bool) -> BuildResult<Vec<(String, Vec<u8>)>> {
    let bound = out.join("client");
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(wasm)
        .demangle(false)
        .remove_name_section(true)
        .web(true)?
        .omit_default_module_path(false)
        .generate(&bound)?;
    if release {
        shrink(&bound.join("allot_bg.wasm"))?;
    }
    read_folder(&bound)
}

/// Runs `wasm-opt` if there is one that understands the module. The client works without it.
fn shrink(wasm: &Path) -> BuildResult<()> {
    let smaller = wasm.with_extension("smaller");
    let features =
        ["bulk-memory", "multivalue", "nontrapping-float-to-int", "reference-types", "sign-ext"];
    let mut optimiser = Command::new("wasm-opt");
    optimiser.arg("-Oz").args(features.map(|feature| format!("--enable-{feature}")));
    if optimiser.arg(wasm).arg("-o").arg(&smaller).output().is_ok_and(|run| run.status.success()) {
        fs::rename(smaller, wasm)?;
    }
    Ok(())
}

/// The files directly in `folder`, by name.
fn read_folder(folder: &Path) -> BuildResult<Vec<(String, Vec<u8>)>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.path().is_file() && !name.starts_with('.') {
            files.push((name, fs::read(entry.path())?));
        }
    }
    files.sort();
    Ok(files)
}

/// Writes each asset plain and compressed, and `assets.rs`, which embeds them.
fn write_table(
    out: &Path,
    assets: &[(String, Vec<u8>)],
    has_client: bool,
    release: bool,
) -> BuildResult<()> {
    let mut hasher = DefaultHasher::new();
    assets.hash(&mut hasher);
    let mut code = format!("const BASE: &str = \"/assets/{:016x}\";\n", hasher.finish());
    writeln!(code, "const CLIENT_IS_EMBEDDED: bool = {has_client};")?;
    writeln!(code, "static ASSETS: &[Asset] = &[")?;
    for (name, plain) in assets {
        let mut brotli =
            brotli::CompressorWriter::new(Vec::new(), 1 << 16, if release { 11 } else { 0 }, 22);
        brotli.write_all(plain)?;
        let mut gzip = flate2::write::GzEncoder::new(
            Vec::new(),
            flate2::Compression::new(if release { 9 } else { 1 }),
        );
        gzip.write_all(plain)?;
        write!(code, "    Asset {{ name: {name:?}")?;
        for (field, bytes) in
            [("plain", plain), ("brotli", &brotli.into_inner()), ("gzip", &gzip.finish()?)]
        {
            let file = out.join(format!("{name}.{field}"));
            fs::write(&file, bytes)?;
            write!(code, ", {field}: include_bytes!({file:?})")?;
        }
        writeln!(code, " }},")?;
    }
    writeln!(code, "];")?;
    Ok(fs::write(out.join("assets.rs"), code)?)
}
