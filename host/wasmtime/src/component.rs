//! Compiling the component, and keeping the result.

use std::fs::{self, DirBuilder};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::process::{Resource, getrlimit};
use sha2::{Digest, Sha256};
use wasmtime::{Config, Engine};

use crate::Error;
use crate::watchdog::Watchdog;

type Compiled = wasmtime::component::Component;

/// The component that this library was released with.
pub static WASM: &[u8] = include_bytes!("../peerage.wasm");

/// The SHA-256 of [`WASM`], in hexadecimal.
pub const WASM_SHA256: &str = env!("PEERAGE_WASM_SHA256");

/// A compiled component. It is cheap to clone, and makes any number of [`Peerage`](crate::Peerage)s.
#[derive(Clone)]
pub struct Component {
    pub(crate) compiled: Compiled,
    pub(crate) watchdog: Arc<Watchdog>,
}

impl Component {
    /// [`WASM`], cached in [`Component::default_cache`].
    pub fn bundled() -> Result<Self, Error> {
        Self::load(WASM, Self::default_cache().as_deref())
    }

    /// The folder `peerage` in the user's cache folder.
    pub fn default_cache() -> Option<PathBuf> {
        dirs::cache_dir().map(|folder| folder.join("peerage"))
    }

    /// Compiles a component, or takes it from `cache`, where it is kept per wasmtime version and
    /// component hash.
    ///
    /// The cache holds machine code, so a folder that others may write to is not used. A cache that
    /// is damaged or cannot be written only costs time.
    pub fn load(wasm: &[u8], cache: Option<&Path>) -> Result<Self, Error> {
        let engine = Engine::new(&config()).map_err(Error::load)?;
        let file = cache.filter(|folder| is_private(folder)).map(|folder| {
            let mut build = DefaultHasher::new();
            engine.precompile_compatibility_hash().hash(&mut build);
            folder.join(format!("{}-{:016x}.cwasm", digest(wasm), build.finish()))
        });
        let compiled = match file.as_deref().and_then(|file| fetch(&engine, file)) {
            Some(compiled) => compiled,
            None => {
                let compiled = Compiled::new(&engine, wasm).map_err(Error::load)?;
                file.and_then(|file| keep(&compiled, &file));
                compiled
            }
        };
        let watchdog = Watchdog::start(engine).map_err(|cause| Error::Load(cause.to_string()))?;
        Ok(Self { compiled, watchdog: Arc::new(watchdog) })
    }
}

fn config() -> Config {
    let mut config = Config::new();
    config.epoch_interruption(true);
    // Reserving 4 GiB of addresses saves a bounds check on each access, but `ulimit -v` counts them.
    if getrlimit(Resource::As).current.is_some() {
        config.memory_reservation(0).memory_reservation_for_growth(32 << 20);
        config.memory_guard_size(64 << 10);
    }
    config
}

/// Hashing would take longer than all the rest of a cached load, so the build does it for [`WASM`].
fn digest(wasm: &[u8]) -> String {
    if std::ptr::eq(wasm, WASM) {
        WASM_SHA256.into()
    } else {
        format!("{:x}", Sha256::digest(wasm))
    }
}

fn is_private(folder: &Path) -> bool {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).is_ok()
        && fs::metadata(folder).is_ok_and(|found| found.permissions().mode() & 0o022 == 0)
}

#[allow(unsafe_code, reason = "loading machine code is unsafe by nature")]
fn fetch(engine: &Engine, file: &Path) -> Option<Compiled> {
    // SAFETY: only `keep` writes this file, whole and by renaming, in a folder closed to others.
    unsafe { Compiled::deserialize_file(engine, file) }.ok()
}

fn keep(compiled: &Compiled, file: &Path) -> Option<()> {
    let mut draft = tempfile::NamedTempFile::new_in(file.parent()?).ok()?;
    draft.write_all(&compiled.serialize().ok()?).ok()?;
    draft.as_file().sync_all().ok()?;
    draft.persist(file).ok().map(drop)
}
