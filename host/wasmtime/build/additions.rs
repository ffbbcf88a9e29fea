//! The functions of 2.0.0 that are not calls, as methods of `Peerage`, which has their resources.

use heck::ToSnakeCase;
use wit_parser::{Function, Param, Resolve};

use crate::calls::{Export, after_call};
use crate::types::{borrowed, comment, owned, success};

pub fn methods(wit: &Resolve, functions: &[Export]) -> String {
    let (mut names, mut methods, mut arms) = (String::new(), String::new(), String::new());
    for (interface, function) in functions {
        let Some((_, interface)) =
            interface.strip_suffix("@2.0.0").and_then(|it| it.split_once('/'))
        else {
            continue;
        };
        let name = format!("{interface}.{}", function.name);
        names += &format!("{name:?},");
        if after_call(function).is_none() {
            methods += &method(wit, function);
            arms += &format!("{name:?} => {{ {} }}\n", with_json(wit, function));
        }
    }
    format!(
        "impl Peerage {{
            /// The functions that 2.0.0 adds, each as `INTERFACE.FUNCTION`.
            pub const ADDITIONS: &[&str] = &[{names}];
            {methods}
            /// Calls one of [`Peerage::ADDITIONS`] that is no [`Request`], with its values as JSON.
            pub fn invoke(&mut self, function: &str, arguments: &[Value]) -> Result<Value, Error> {{
                match function {{ {arms} _ => Err(no_such_function(function)) }}
            }}
        }}"
    )
}

/// The expression for a parameter that is one of the instance's resources.
fn resource(parameter: &Param) -> Option<&'static str> {
    match parameter.name.as_str() {
        "registry" => Some("self.registry"),
        "profiles" => Some("self.profiles"),
        "exchange" => Some("self.exchange()?"),
        _ => None,
    }
}

fn values(function: &Function) -> impl Iterator<Item = (String, &Param)> {
    let values = function.params.iter().filter(|it| resource(it).is_none());
    values.map(|it| (it.name.to_snake_case(), it))
}

/// An event, which is a function that takes `now`, also polls.
fn method(wit: &Resolve, function: &Function) -> String {
    let parameters = values(function).map(|(name, it)| match name.as_str() {
        "now" => "now: Instant,".into(),
        _ => format!("{name}: {},", borrowed(wit, it.ty)),
    });
    let arguments = function.params.iter().map(|it| match (resource(it), it.name.as_str()) {
        (Some(resource), _) => format!("{resource},"),
        (_, "now") => "&now,".into(),
        (_, name) => name.to_snake_case() + ",",
    });
    let name = function.name.to_snake_case();
    let call = format!("self.guest.{name}({})", arguments.collect::<String>());
    let (result, body) = match success(wit, function.result) {
        _ if values(function).any(|(name, _)| name == "now") => {
            ("Step".into(), format!("let taken = {call}?; self.step_after(taken)"))
        }
        Some(value) => (value, format!("Ok({call}??)")),
        None => (function.result.map_or("()".into(), |ty| owned(wit, ty)), call),
    };
    format!(
        "{}#[allow(missing_docs, reason = \"the WIT may describe it with its neighbour\")]
        pub fn {name}(&mut self, {}) -> Result<{result}, Error> {{ {body} }}\n",
        comment(&function.docs),
        parameters.collect::<String>()
    )
}

fn with_json(wit: &Resolve, function: &Function) -> String {
    let arguments = values(function).enumerate().map(|(place, (name, it))| {
        let value = format!("argument::<{}>(arguments, {place})?", owned(wit, it.ty));
        match borrowed(wit, it.ty).as_str() {
            "Option<&str>" => format!("{value}.as_deref(),"),
            ty if ty.starts_with("Option<&") => format!("{value}.as_ref(),"),
            ty if ty.starts_with('&') && name != "now" => format!("&{value},"),
            _ => format!("{value},"),
        }
    });
    let (name, arguments) = (function.name.to_snake_case(), arguments.collect::<String>());
    format!("self.{name}({arguments}).map(|value| json!(value))")
}
