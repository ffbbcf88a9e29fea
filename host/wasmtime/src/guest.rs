//! A running instance and its budget, with a method for each function of the WIT.

use std::any::Any;
use std::collections::HashMap;

use wasmtime::component::{
    ComponentNamedList, Instance, Lift, Linker, Lower, ResourceAny, TypedFunc,
};
use wasmtime::{Store, StoreLimits, StoreLimitsBuilder};

use crate::values::*;
use crate::{Budget, Component, Error, watchdog};

/// An exported function: its interface, and its name there.
type Export = (&'static str, &'static str);

pub(crate) struct Guest {
    component: Component,
    store: Store<StoreLimits>,
    instance: Instance,
    /// Each is a `TypedFunc`, since checking a function's types costs more than most calls.
    functions: HashMap<&'static str, Box<dyn Any + Send + Sync>>,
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
    fn function<P, R>(&mut self, (interface, name): Export) -> Result<TypedFunc<P, R>, Error>
    where
        P: ComponentNamedList + Lower + 'static,
        R: ComponentNamedList + Lift + 'static,
    {
        if let Some(function) = self.functions.get(name).and_then(|it| it.downcast_ref()) {
            return Ok(*function);
        }
        let exports = &self.component.compiled;
        let function = exports
            .get_export_index(None, interface)
            .and_then(|interface| exports.get_export_index(Some(&interface), name))
            .and_then(|index| self.instance.get_func(&mut self.store, index))
            .ok_or_else(|| Error::Load(format!("it does not export {name} in {interface}")))?;
        let function = function.typed(&self.store).map_err(Error::load)?;
        self.functions.insert(name, Box::new(function));
        Ok(function)
    }

    fn invoke<P, R>(&mut self, function: TypedFunc<P, R>, parameters: P) -> Result<R, Error>
    where
        P: ComponentNamedList + Lower,
        R: ComponentNamedList + Lift + 'static,
    {
        self.store.set_epoch_deadline(self.deadline_ticks);
        let call = || function.call(&mut self.store, parameters);
        self.component.watchdog.watch(call).map_err(Error::trap)
    }
}

include!(concat!(env!("OUT_DIR"), "/calls.rs"));
