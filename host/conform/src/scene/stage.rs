//! A vector's nodes, which are usually one, and the checks of each step.

use serde_json::{Value, json};

use super::Scene;
use super::link::Link;
use super::step::VectorStep;
use crate::hosts::{Host, value};
use crate::matching::compare;

pub struct Stage<'a> {
    scenes: Vec<Scene<'a>>,
    link: Option<Link>,
    /// Whether a step's writes are checked. A random script expects nothing.
    is_strict: bool,
}

impl<'a> Stage<'a> {
    pub fn new(host: &'a mut dyn Host, actions: Option<Vec<String>>) -> Result<Self, String> {
        Ok(Self { scenes: vec![Scene::new(host, 1, actions)?], link: None, is_strict: true })
    }

    pub fn for_random_script(
        host: &'a mut dyn Host,
        seed: u64,
        actions: Option<Vec<String>>,
    ) -> Result<Self, String> {
        Ok(Self { scenes: vec![Scene::new(host, seed, actions)?], link: None, is_strict: false })
    }

    /// The first host shares the goal `shop` with the others.
    pub fn linked(
        hosts: Vec<&'a mut dyn Host>,
        names: &[String],
        actions: &[String],
    ) -> Result<Self, String> {
        let mut seeds = fastrand::Rng::with_seed(1);
        let scene = |host| Scene::new(host, seeds.u64(..), Some(actions.to_vec()));
        let mut scenes = hosts.into_iter().map(scene).collect::<Result<Vec<_>, _>>()?;
        let link = Some(Link::new(&mut scenes, names)?);
        Ok(Self { scenes, link, is_strict: true })
    }

    /// The first node's clocks.
    pub fn now(&mut self) -> &mut peerage_host::Instant {
        &mut self.scenes[0].now
    }

    /// `$NAME` stands for the message id or the cursor that the call of that name gave, and
    /// `@$node` for the first node.
    fn with_ids(&mut self, step: &Value) -> Result<VectorStep, String> {
        let mut text = step.to_string();
        let mut names: Vec<_> = self.scenes.iter().flat_map(|scene| scene.named.keys()).collect();
        names.sort();
        for name in names.into_iter().rev() {
            let Some(reply) = self.answer_to(name) else { continue };
            let id = reply["receipt"]["message_id"].as_str();
            if let Some(id) = id.or(reply["result"]["cursor"].as_str()) {
                text = text.replace(&format!("${name}"), id);
            }
        }
        if text.contains("@$node") {
            self.scenes[0].check_allowed("nodes.node-id")?;
            let node: Option<String> = value(self.scenes[0].host, "nodes.node-id", json!([]))?;
            text = text.replace("@$node", &format!("@{}", node.unwrap_or_default()));
        }
        serde_json::from_str(&text).map_err(|why| format!("the vector is not valid: {why}"))
    }

    fn answer_to(&self, name: &str) -> Option<&Value> {
        self.scenes.iter().find_map(|scene| scene.answer_to(name))
    }

    pub fn play(&mut self, step: &Value) -> Result<(), String> {
        let step = self.with_ids(step)?;
        for round in 1..=step.repeat {
            for inner in &step.steps {
                let inner = inner.to_string().replace("$round", &round.to_string());
                let inner = serde_json::from_str(&inner).map_err(|why| why.to_string())?;
                self.play(&inner).map_err(|why| format!("round {round}: {why}"))?;
            }
        }
        let at = match &mut self.link {
            Some(link) => link.arrange(&step)?,
            None => 0,
        };
        let (answer, ticket) = self.scenes[at].begin(&step)?;
        match &mut self.link {
            Some(link) => link.advance(&mut self.scenes, step.advance)?,
            None => self.scenes[at].advance(step.advance)?,
        }

        let (mut writes, mut pasted, mut handed) = (Vec::new(), None, None);
        for (place, scene) in self.scenes.iter_mut().enumerate() {
            let node = self.link.as_ref().map(|link| format!(" on {}", link.names[place]));
            writes
                .extend(scene.writes.drain(..).map(|it| it + node.as_deref().unwrap_or_default()));
            (pasted, handed) = (scene.pasted.take().or(pasted), scene.handed.take().or(handed));
        }
        if self.is_strict {
            compare(step.writes.as_ref().unwrap_or(&json!([])), Some(&json!(writes)), "writes")?;
        }
        self.scenes[at].check_costs(&step)?;
        let answer = answer.as_ref().or_else(|| self.scenes[at].replies.get(&ticket?));
        step.expect.iter().try_for_each(|expected| compare(expected, answer, "answer"))?;
        step.pasted.iter().try_for_each(|expected| compare(expected, pasted.as_ref(), "pasted"))?;
        step.handed.iter().try_for_each(|expected| compare(expected, handed.as_ref(), "handed"))?;
        step.answers.iter().try_for_each(|(name, it)| compare(it, self.answer_to(name), name))
    }
}
