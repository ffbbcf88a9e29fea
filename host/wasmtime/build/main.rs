//! Generates the bindings from `wit/`, and hashes the bundled component for its name in the cache.
//!
//! wasmtime's `bindgen!` cannot give the released API: it has no way to set serde's names or to
//! derive `Default` for some types, it writes another `Debug`, and it refuses a component of an
//! earlier release for lacking the later methods.

mod additions;
mod calls;
mod types;

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use sha2::{Digest, Sha256};
use wit_parser::{Resolve, WorldItem};

fn main() -> Result<(), Box<dyn Error>> {
    let digest = Sha256::digest(fs::read("peerage.wasm")?);
    println!("cargo::rerun-if-changed=peerage.wasm");
    println!("cargo::rerun-if-changed=wit");
    println!("cargo::rustc-env=PEERAGE_WASM_SHA256={digest:x}");

    let mut wit = Resolve::default();
    wit.push_dir("wit")?;
    let (package, _) = wit.push_dir("wit/v2")?;
    let world = &wit.worlds[wit.select_world(&[package], Some("peerage"))?];
    let mut functions = Vec::new();
    for (key, item) in &world.exports {
        if let WorldItem::Interface { id, .. } = item {
            let interface = wit.name_world_key(key);
            functions
                .extend(wit.interfaces[*id].functions.values().map(|it| (interface.clone(), it)));
        }
    }
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(folder.join("values.rs"), types::definitions(&wit))?;
    let request = calls::request(&wit, &functions) + &calls::output(&wit, &functions);
    fs::write(folder.join("request.rs"), request)?;
    fs::write(folder.join("additions.rs"), additions::methods(&wit, &functions))?;
    fs::write(folder.join("calls.rs"), calls::methods(&wit, &functions))?;
    Ok(())
}
