//! Embeds the peerage component with wasmtime.

mod values;

pub use values::*;
