//! The WIT's functions in Rust. One that takes a `call` is a case of `Request`; any other is a method.

use std::collections::BTreeMap;

use heck::{ToSnakeCase, ToUpperCamelCase};
use wit_parser::{Function, Param, Resolve};

use crate::types::{borrowed, comment, owned, success};

/// A function, and the name of its interface.
pub type Export<'a> = (String, &'a Function);

/// The parameters that follow the `call`, if the function takes one.
pub fn after_call(function: &Function) -> Option<&[Param]> {
    match function.params.as_slice() {
        [_, call, rest @ ..] if call.name == "call" => Some(rest),
        _ => None,
    }
}

fn listed(parameters: &[Param], rust: impl Fn(String, &Param) -> String) -> String {
    let name = |it: &Param| match it.name.as_str() {
        "self" | "exchange" => "this".into(),
        name => name.to_snake_case(),
    };
    parameters.iter().map(|it| rust(name(it), it) + ", ").collect()
}

/// The case of `Request` for a function, with these members.
fn case(function: &Function, members: &str) -> String {
    let name = function.item_name().to_upper_camel_case();
    if members.is_empty() { name } else { format!("{name} {{ {members} }}") }
}

pub fn request(wit: &Resolve, functions: &[Export]) -> String {
    let cases = functions.iter().filter_map(|(_, function)| {
        let fields =
            listed(after_call(function)?, |name, it| format!("{name}: {}", owned(wit, it.ty)));
        Some(format!("{}{},\n", comment(&function.docs), case(function, &fields)))
    });
    // The arms of a match that gives the parameter of this name, for the calls that have it.
    let arms = |parameter: &str| -> String {
        let has_it = |it: &Function| {
            after_call(it).is_some_and(|all| all.iter().any(|it| it.name == parameter))
        };
        let member = format!("{}: it, ..", parameter.to_snake_case());
        let calls = functions.iter().filter(|(_, function)| has_it(function));
        calls.map(|(_, it)| format!("Self::{} => Some(it),", case(it, &member))).collect()
    };
    format!(
        "/// A call that is answered with a [`Reply`]. The fields are the WIT's parameters.
        #[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = \"snake_case\")]
        #[non_exhaustive]
        pub enum Request {{\n{}}}
        impl Request {{
            /// How long it may wait, if it is a call that waits.
            pub fn timeout_ms(&self) -> Option<u64> {{ match self {{ {} _ => None }}.copied() }}
            /// What it sends, if it is a call that sends.
            pub fn letter(&self) -> Option<&Letter> {{ match self {{ {} _ => None }} }}
        }}\n",
        cases.collect::<String>(),
        arms("timeout-ms"),
        arms("letter"),
    )
}

/// `Output`, with a case for each call `x` that has an `x-result`, and the way from one to the other.
pub fn output(wit: &Resolve, functions: &[Export]) -> String {
    let (mut cases, mut readers) = (String::new(), String::new());
    let mut arms_by_type = BTreeMap::<String, String>::new();
    for (_, function) in functions {
        let call = function.name.strip_suffix("-result").map(str::to_upper_camel_case);
        let (Some(call), Some(ty)) = (call, success(wit, function.result)) else { continue };
        let method = function.name.to_snake_case();
        cases += &format!("/// Of [`Request::{call}`].\n{call}({ty}),\n");
        readers += &format!(
            "Self::{call} {{ .. }} => Some(|it, ticket| it.{method}(ticket).map(Output::{call})),\n"
        );
        *arms_by_type.entry(ty).or_default() += &format!("Output::{call}(it) => Ok(it),");
    }
    let conversions = arms_by_type.iter().map(|(ty, arms)| {
        format!(
            "impl TryFrom<Output> for {ty} {{
                type Error = Output;
                fn try_from(output: Output) -> Result<Self, Output> {{
                    match output {{ {arms} other => Err(other) }} }} }}\n"
        )
    });
    format!(
        "/// The typed result of a call of 2.0.0, whose [`Reply`] is only `Done`.
        #[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = \"snake_case\")]
        #[non_exhaustive]
        pub enum Output {{\n{cases}}}
        impl Request {{
            /// What fetches its typed result, if it has one.
            pub fn output_reader(&self) -> Option<OutputReader> {{ match self {{ {readers} _ => None }} }}
        }}\n{}",
        conversions.collect::<String>()
    )
}

/// The methods of `Guest`, such as `registry_load`, and `request` for all that take a `call`.
pub fn methods(wit: &Resolve, functions: &[Export]) -> String {
    let (mut methods, mut arms) = (String::new(), String::new());
    for (interface, function) in functions {
        let arguments = listed(&function.params, |name, _| name);
        // A function for parameters that are borrowed for ever also takes any that are borrowed less.
        let is_call = after_call(function).is_some();
        let types = listed(&function.params, |name, it| match is_call && name != "this" {
            true => format!("&'static {}", owned(wit, it.ty)),
            false => borrowed(wit, it.ty).replace('&', "&'static "),
        });
        let invoke = format!(
            "self.function::<({types}), _>(({interface:?}, {:?}))
                .and_then(|function| self.invoke(function, ({arguments})))",
            function.name
        );
        let (result, body) = match function.result {
            Some(result) => (owned(wit, result), format!("{invoke}.map(|(value,)| value)")),
            None => ("()".into(), invoke),
        };
        if let Some(parameters) = after_call(function) {
            let pattern = case(function, &listed(parameters, |name, _| name));
            arms += &format!("Request::{pattern} => {body},\n");
            continue;
        }
        let name = match function.name.strip_prefix("[constructor]") {
            Some(resource) => format!("new_{resource}"),
            None => function.name.rsplit(']').next().unwrap_or_default().to_owned(),
        };
        let parameters =
            listed(&function.params, |name, it| format!("{name}: {}", borrowed(wit, it.ty)));
        methods += &format!(
            "pub fn {}(&mut self, {parameters}) -> Result<{result}, Error> {{ {body} }}\n",
            name.to_snake_case()
        );
    }
    format!(
        "impl Guest {{\n{methods}
        pub fn request(&mut self, this: ResourceAny, call: &Call, request: &Request)
        -> Result<Result<(), Problem>, Error> {{ match request {{\n{arms}}} }} }}"
    )
}
