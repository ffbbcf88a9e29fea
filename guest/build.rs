//! Lists the files of `profiles`, so that a new agent needs no line anywhere else.
//! The command's crate links to this script and to that folder.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=profiles");
    let entries = fs::read_dir(fs::canonicalize("profiles")?)?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    // An editor may have left files of its own.
    paths.retain(|path| path.extension().is_some_and(|it| it == "toml" || it == "js"));
    paths.sort_by(|one, other| one.file_stem().cmp(&other.file_stem()));
    let is_profile = |path: &&PathBuf| path.extension().is_some_and(|it| it == "toml");
    let (profiles, plugins): (Vec<_>, Vec<_>) = paths.iter().partition(is_profile);
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(out.join("profiles.rs"), table(&profiles, Path::file_stem))?;
    fs::write(out.join("plugins.rs"), table(&plugins, Path::file_name))
}

/// A slice of each file's name and text, as Rust source.
fn table(paths: &[&PathBuf], name: fn(&Path) -> Option<&std::ffi::OsStr>) -> String {
    let row = |path: &&PathBuf| {
        format!("({:?}, include_str!({path:?})),", name(path).unwrap_or_default())
    };
    format!("&[{}]", paths.iter().map(row).collect::<String>())
}
