//! The files of vectors.

use std::path::Path;

use peerage_daemon::files;
use peerage_host::Problem;
use serde::Deserialize;
use serde_json::Value;

use super::Check;
use super::hosts::Host;
use super::scene::Scene;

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
    pub fn run(&self, host: &mut dyn Host) -> Check {
        let actions = self.needs.as_ref().map(|_| self.actions.clone());
        let played = Scene::new(host, 1, actions).and_then(|mut scene| {
            let mut steps = (1..).zip(&self.steps);
            steps.try_for_each(|(number, step)| {
                scene.play(step).map_err(|why| format!("step {number}: {why}"))
            })
        });
        Check { name: self.name.clone(), rules: self.rules.clone(), failure: played.err() }
    }
}
