//! The WIT's functions in Rust. One that takes a `call` is a case of `Request`; any other is a method.

use heck::{ToSnakeCase, ToUpperCamelCase};
use wit_parser::{Function, Param, Resolve};

use crate::types::{borrowed, comment, owned};

/// A function, and the name of its interface.
type Export<'a> = (String, &'a Function);

/// The parameters that follow the `call`, if the function takes one.
fn after_call(function: &Function) -> Option<&[Param]> {
    match function.params.as_slice() {
        [_, call, rest @ ..] if call.name == "call" => Some(rest),
        _ => None,
    }
}

fn listed(parameters: &[Param], rust: impl Fn(String, &Param) -> String) -> String {
    let name = |it: &Param| if it.name == "self" { "this".into() } else { it.name.to_snake_case() };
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
    format!(
        "/// A call that is answered with a [`Reply`]. The fields are the WIT's parameters.
        #[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = \"snake_case\")]
        #[non_exhaustive]
        pub enum Request {{\n{}}}",
        cases.collect::<String>()
    )
}

/// The methods of `Guest`, such as `registry_load`, and `request` for all that take a `call`.
pub fn methods(wit: &Resolve, functions: &[Export]) -> String {
    let (mut methods, mut arms) = (String::new(), String::new());
    for (interface, function) in functions {
        let arguments = listed(&function.params, |name, _| name);
        let invoke = format!("self.invoke(({interface:?}, {:?}), ({arguments}))", function.name);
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
