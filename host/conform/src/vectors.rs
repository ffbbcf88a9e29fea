//! The files of vectors.

use std::path::Path;

use peerage_daemon::files;
use peerage_host::{Component, Problem};
use serde::Deserialize;
use serde_json::Value;

use super::Check;
use super::hosts::Host;
use super::reference::Reference;
use super::scene::Stage;

const BUILT_IN: &[&str] = include!(concat!(env!("OUT_DIR"), "/vectors.rs"));

#[derive(Deserialize)]
pub enum Version {
    #[serde(rename = "2.0.0")]
    Second,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vector {
    name: String,
    rules: Vec<String>,
    pub needs: Option<Version>,
    /// Those that the host performs beyond the actions of 1.0.0.
    #[serde(default)]
    actions: Vec<String>,
    /// The names of linked nodes. The host plays each in turn, and the built-in one the others.
    #[serde(default)]
    nodes: Vec<String>,
    steps: Vec<Value>,
}

pub fn load(folder: Option<&Path>) -> Result<Vec<Vector>, Problem> {
    let lists: Result<Vec<Vec<Vector>>, _> = match folder {
        Some(folder) => files::with_extension(folder, "json")
            .iter()
            .map(|it| files::read_json(it, "a list of vectors"))
            .collect(),
        None => BUILT_IN
            .iter()
            .map(|text| {
                serde_json::from_str(text)
                    .map_err(|why| Problem::new("file_invalid", why.to_string()))
            })
            .collect(),
    };
    let vectors: Vec<_> = lists?.into_iter().flatten().collect();
    match folder.filter(|_| vectors.is_empty()) {
        Some(folder) => {
            Err(files::invalid(folder, "it holds no vectors; name a folder of .json files"))
        }
        None => Ok(vectors),
    }
}

impl Vector {
    /// `others` gets the built-in hosts that it needs, and keeps them for the next vector.
    pub fn run(&self, host: &mut dyn Host, others: &mut Vec<Reference>) -> Check {
        let played = match self.nodes.len() {
            0 => Stage::new(host, self.needs.as_ref().map(|_| self.actions.clone()))
                .and_then(|it| self.play(it)),
            count => (0..count).try_for_each(|place| {
                self.play_as(place, host, others)
                    .map_err(|why| format!("as {}: {why}", self.nodes[place]))
            }),
        };
        Check { name: self.name.clone(), rules: self.rules.clone(), failure: played.err() }
    }

    fn play_as(
        &self,
        place: usize,
        host: &mut dyn Host,
        others: &mut Vec<Reference>,
    ) -> Result<(), String> {
        while others.len() + 1 < self.nodes.len() {
            let component = Component::bundled().map_err(|why| why.to_string())?;
            others.push(Reference::new(component).map_err(|why| why.to_string())?);
        }
        let mut hosts: Vec<&mut dyn Host> = others.iter_mut().map(|it| it as _).collect();
        hosts.truncate(self.nodes.len() - 1);
        hosts.insert(place, host);
        self.play(Stage::linked(hosts, &self.nodes, &self.actions)?)
    }

    fn play(&self, mut stage: Stage) -> Result<(), String> {
        let mut steps = (1..).zip(&self.steps);
        steps.try_for_each(|(number, step)| {
            stage.play(step).map_err(|why| format!("step {number}: {why}"))
        })
    }
}
