//! Lists the files of `vectors`, so that a new one needs no line anywhere else.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=vectors");
    let entries = fs::read_dir(fs::canonicalize("vectors")?)?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|it| it == "json"));
    paths.sort();
    let texts: String = paths.iter().map(|path| format!("include_str!({path:?}),")).collect();
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(out.join("vectors.rs"), format!("&[{texts}]"))
}
