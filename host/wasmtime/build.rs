//! Hashes the bundled component, for its name in the cache.

use sha2::{Digest, Sha256};

fn main() -> std::io::Result<()> {
    let digest = Sha256::digest(std::fs::read("peerage.wasm")?);
    println!("cargo::rerun-if-changed=peerage.wasm");
    println!("cargo::rustc-env=PEERAGE_WASM_SHA256={digest:x}");
    Ok(())
}
