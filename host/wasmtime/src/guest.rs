//! A running instance and its budget, with a method for each function of the WIT.

use std::collections::HashMap;

use wasmtime::component::{ComponentNamedList, Func, Instance, Lift, Linker, Lower, ResourceAny};
use wasmtime::{Store, StoreLimits, StoreLimitsBuilder};

use crate::values::*;
use crate::{Budget, Component, Error, watchdog};

/// An exported function: its interface, and its name there.
type Export = (&'static str, &'static str);

pub(crate) struct Guest {
    component: Component,
    store: Store<StoreLimits>,
    instance: Instance,
    functions: HashMap<&'static str, Func>,
    deadline_ticks: u64,
}

impl Guest {
    pub fn new(component: &Component, budget: Budget) -> Result<Self, Error> {
        let engine = component.compiled.engine();
        let limits = StoreLimitsBuilder::new()
            .memory_size(budget.memory_bytes)
            .trap_on_grow_failure(true)
            .build();
        let mut store = Store::new(engine, limits);
        store.limiter(|limits| limits);
        // The first tick may come at once, so it does not count.
        let deadline_ticks = budget.call_time.div_duration_f64(watchdog::TICK).ceil() as u32;
        let deadline_ticks = u64::from(deadline_ticks) + 1;
        store.set_epoch_deadline(deadline_ticks);
        let instantiate = || Linker::new(engine).instantiate(&mut store, &component.compiled);
        let instance = component.watchdog.watch(instantiate).map_err(Error::load)?;
        let component = component.clone();
        Ok(Self { component, store, instance, functions: HashMap::new(), deadline_ticks })
    }

    pub fn drop_resource(&mut self, resource: ResourceAny) -> Result<(), Error> {
        resource.resource_drop(&mut self.store).map_err(Error::trap)
    }

    /// Looked up when first wanted, so that a component of an earlier release serves what it has.
    fn function(&mut self, (interface, name): Export) -> Result<Func, Error> {
        if let Some(function) = self.functions.get(name) {
            return Ok(*function);
        }
        let exports = &self.component.compiled;
        let function = exports
            .get_export_index(None, interface)
            .and_then(|interface| exports.get_export_index(Some(&interface), name))
            .and_then(|index| self.instance.get_func(&mut self.store, index))
            .ok_or_else(|| Error::Load(format!("it does not export {name} in {interface}")))?;
        self.functions.insert(name, function);
        Ok(function)
    }

    fn invoke<P, R>(&mut self, export: Export, parameters: P) -> Result<R, Error>
    where
        P: ComponentNamedList + Lower,
        R: ComponentNamedList + Lift + 'static,
    {
        let function = self.function(export)?.typed(&self.store).map_err(Error::load)?;
        self.store.set_epoch_deadline(self.deadline_ticks);
        let call = || function.call(&mut self.store, parameters);
        self.component.watchdog.watch(call).map_err(Error::trap)
    }
}

include!(concat!(env!("OUT_DIR"), "/calls.rs"));
