//! Compiling the component, and keeping the result.

mod cache;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::process::{Resource, getrlimit};
use sha2::{Digest, Sha256};
use wasmtime::{Config, Engine};

use self::cache::Loading;
use crate::watchdog::Watchdog;
use crate::{Error, Problem};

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
    /// The cache holds machine code, so a folder or file that others may write to is not used. A
    /// cache that is damaged or cannot be written only costs time.
    pub fn load(wasm: &[u8], cache: Option<&Path>) -> Result<Self, Error> {
        Self::load_with(wasm, cache, drop)
    }

    /// [`Component::load`], with a call before it spends seconds on compiling. The call is told what
    /// is wrong with the cache, if anything is.
    pub fn load_with(
        wasm: &[u8],
        cache: Option<&Path>,
        before_compiling: impl FnOnce(Option<Problem>),
    ) -> Result<Self, Error> {
        Self::load_as(Loading::Copied, wasm, cache, before_compiling)
    }

    /// [`Component::load_with`] for a process that ends at once. It is quicker, but maps the cached
    /// file after checking it, and so would not survive damage to that file while it runs.
    pub fn load_briefly(
        wasm: &[u8],
        cache: Option<&Path>,
        before_compiling: impl FnOnce(Option<Problem>),
    ) -> Result<Self, Error> {
        Self::load_as(Loading::Mapped, wasm, cache, before_compiling)
    }

    fn load_as(
        loading: Loading,
        wasm: &[u8],
        cache: Option<&Path>,
        before_compiling: impl FnOnce(Option<Problem>),
    ) -> Result<Self, Error> {
        let engine = Engine::new(&config()).map_err(Error::load)?;
        let mut build = DefaultHasher::new();
        (engine.precompile_compatibility_hash(), cache::VERSION).hash(&mut build);
        let name = || format!("{}-{:016x}.cwasm", digest(wasm), build.finish());
        let entry = cache.map(|folder| cache::Entry::new(folder, name()));
        let compiled = match entry.as_ref().map_or(Ok(None), |entry| entry.fetch(&engine, loading))
        {
            Ok(Some(compiled)) => compiled,
            missed => {
                before_compiling(missed.err());
                let compiled = Compiled::new(&engine, wasm).map_err(Error::load)?;
                entry.and_then(|entry| entry.keep(&compiled));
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
