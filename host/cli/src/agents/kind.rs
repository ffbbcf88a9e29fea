//! The argument of `setup`: a built-in kind, or one whose profile has `[[setup]]`.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, Command, Error};

use super::definition::{Definition, built_in_kinds};
use crate::home::Home;

#[derive(Clone)]
pub struct KindParser;

impl TypedValueParser for KindParser {
    type Value = String;

    fn parse_ref(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        value: &OsStr,
    ) -> Result<String, Error> {
        let kind = value.to_string_lossy().to_lowercase();
        match Home::find().and_then(|home| Definition::find(&home, &kind)) {
            Ok(Some(definition)) if !definition.setup.is_empty() => Ok(kind),
            // `setup` itself reports it.
            Err(_) => Ok(kind),
            Ok(_) => {
                PossibleValuesParser::new(built_in_kinds()).parse_ref(command, arg, kind.as_ref())
            }
        }
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(built_in_kinds().map(PossibleValue::new)))
    }
}
