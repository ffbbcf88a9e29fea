//! The WIT's types in Rust.

use heck::{ToSnakeCase, ToUpperCamelCase};
use wit_parser::{Docs, Resolve, Type, TypeDef, TypeDefKind};

const DERIVED: &str =
    "Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower";
/// The records that have further traits.
const TRAITS: [(&str, &[&str]); 3] = [
    ("Copy", &["cursor", "instant", "process"]),
    ("Hash", &["address", "process"]),
    (
        "Default",
        &[
            "address",
            "binding",
            "declaration",
            "excerpt-query",
            "letter",
            "lineage",
            "log-query",
            "page",
            "presence-report",
            "process",
            "screen",
            "step",
            "view",
        ],
    ),
];

/// Every record, variant and enum.
pub fn definitions(wit: &Resolve) -> String {
    wit.types.iter().filter_map(|(_, definition)| define(wit, definition)).collect()
}

fn define(wit: &Resolve, definition: &TypeDef) -> Option<String> {
    const SNAKE_CASE: &str = "#[serde(rename_all = \"snake_case\")]";
    let name = definition.name.as_deref()?;
    let member = |docs, name: &str, rust: String| {
        format!("{}#[component(name = {name:?})] {rust},\n", comment(docs))
    };
    let (head, members): (_, String) = match &definition.kind {
        TypeDefKind::Record(record) => {
            let traits = TRAITS.iter().filter(|(_, records)| records.contains(&name));
            let traits: Vec<_> = traits.map(|(name, _)| *name).collect();
            let fields = record.fields.iter().map(|it| {
                let field = format!("pub {}: {}", it.name.to_snake_case(), owned(wit, it.ty));
                member(&it.docs, &it.name, field)
            });
            (
                format!("#[derive({})] #[component(record)] pub struct", traits.join(", ")),
                fields.collect(),
            )
        }
        TypeDefKind::Variant(variant) => {
            let cases = variant.cases.iter().map(|it| {
                let payload = it.ty.map(|ty| format!("({})", owned(wit, ty))).unwrap_or_default();
                member(&it.docs, &it.name, it.name.to_upper_camel_case() + &payload)
            });
            (format!("#[component(variant)] {SNAKE_CASE} pub enum"), cases.collect())
        }
        TypeDefKind::Enum(words) => {
            let cases = words
                .cases
                .iter()
                .map(|it| member(&it.docs, &it.name, it.name.to_upper_camel_case()));
            (
                format!("#[derive(Copy)] #[component(enum)] #[repr(u8)] {SNAKE_CASE} pub enum"),
                cases.collect(),
            )
        }
        _ => return None,
    };
    let (docs, name) = (comment(&definition.docs), name.to_upper_camel_case());
    Some(format!("{docs}#[derive({DERIVED})] {head} {name} {{\n{members}}}\n"))
}

pub fn comment(docs: &Docs) -> String {
    docs.contents.iter().flat_map(|text| text.lines()).map(|line| format!("/// {line}\n")).collect()
}

/// A type as a field or a result has it.
pub fn owned(wit: &Resolve, ty: Type) -> String {
    let or_unit = |ty: Option<Type>| ty.map_or("()".into(), |ty| owned(wit, ty));
    match ty {
        Type::Id(id) => match (&wit.types[id].kind, &wit.types[id].name) {
            (TypeDefKind::Type(used), _) => owned(wit, *used),
            (TypeDefKind::Handle(_), _) => "ResourceAny".into(),
            (TypeDefKind::List(entry), _) => format!("Vec<{}>", owned(wit, *entry)),
            (TypeDefKind::Option(value), _) => format!("Option<{}>", owned(wit, *value)),
            (TypeDefKind::Result(it), _) => {
                format!("Result<{}, {}>", or_unit(it.ok), or_unit(it.err))
            }
            (kind, name) => name.as_deref().unwrap_or(kind.as_str()).to_upper_camel_case(),
        },
        Type::String => "String".into(),
        // `S64` is `i64`, `U8` is `u8`, `Bool` is `bool`.
        primitive => format!("{primitive:?}").to_lowercase().replace('s', "i"),
    }
}

/// A type as a parameter has it.
pub fn borrowed(wit: &Resolve, ty: Type) -> String {
    match ty {
        Type::Id(id) => match &wit.types[id].kind {
            TypeDefKind::Handle(_) => owned(wit, ty),
            TypeDefKind::List(entry) => format!("&[{}]", owned(wit, *entry)),
            TypeDefKind::Option(value) => format!("Option<{}>", borrowed(wit, *value)),
            _ => format!("&{}", owned(wit, ty)),
        },
        Type::String => "&str".into(),
        _ => owned(wit, ty),
    }
}

/// The `T` of a `result<T, problem>`.
pub fn success(wit: &Resolve, ty: Option<Type>) -> Option<String> {
    let Some(Type::Id(id)) = ty else { return None };
    let TypeDefKind::Result(result) = &wit.types[id].kind else { return None };
    Some(result.ok.map_or("()".into(), |ty| owned(wit, ty)))
}
