//! Carries frames between a vector's nodes. Each comes twice, and their clocks are ten minutes apart.

use peerage_host::{Caller, Frame};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Scene;
use super::step::VectorStep;

const GOAL: &str = "shop";
const SKEW_MS: i64 = 600_000;
/// More than this at one time mean nodes that never come to rest.
const MAX_ROUNDS: usize = 1_000;

pub struct Link {
    pub names: Vec<String>,
    ids: Vec<String>,
    /// The nodes whose frames are lost, both ways.
    cut: Vec<String>,
}

impl Scene<'_> {
    fn begin_call(&mut self, method: &str, args: &[Value]) -> Result<u64, String> {
        let caller = Caller { goal: Some(GOAL.into()), ..Caller::operator() };
        self.call(&caller, method, args).map(|()| self.tickets)
    }

    fn result_of(&mut self, method: &str, args: &[Value]) -> Result<Value, String> {
        let ticket = self.begin_call(method, args)?;
        let answer = self.replies.remove(&ticket).unwrap_or_default();
        answer.get("result").cloned().ok_or_else(|| format!("{method} gave {answer}"))
    }

    /// The frames that it has made. It goes on waiting for more, unless it has no link.
    fn take_frames(&mut self) -> Result<Vec<Frame>, String> {
        let mut frames = Vec::new();
        loop {
            let ticket = match self.taking.take() {
                Some(ticket) => ticket,
                None => {
                    self.begin_call("take-frames", &[json!(GOAL), json!(null), json!(3_600_000)])?
                }
            };
            match self.replies.remove(&ticket).map(|answer| answer.get("result").cloned()) {
                Some(Some(taken)) => {
                    frames.extend(Vec::deserialize(taken).map_err(|why| why.to_string())?)
                }
                waits => {
                    self.taking = waits.is_none().then_some(ticket);
                    return Ok(frames);
                }
            }
        }
    }
}

impl Link {
    pub fn new(scenes: &mut [Scene], names: &[String]) -> Result<Self, String> {
        let mut link = Self { names: names.to_vec(), ids: Vec::new(), cut: Vec::new() };
        let mut owner = Value::Null;
        for (place, name) in names.iter().enumerate() {
            let scene = &mut scenes[place];
            let id = scene.result_of("introduce", &[])?;
            link.ids.push(id.as_str().unwrap_or_default().to_owned());
            let member = json!({"id": id, "name": name, "key": ""});
            if place == 0 {
                scene.result_of("share-goal", &[json!(name), json!("")])?;
                owner = member;
                continue;
            }
            scene.now.wall_ms += if place % 2 == 0 { -SKEW_MS } else { SKEW_MS };
            scene.registries.remove(GOAL);
            scene.start()?;
            scene.result_of("join-goal", &[json!(GOAL), owner.clone(), json!(null)])?;
            scenes[0].result_of("admit-node", &[member])?;
        }
        link.advance(scenes, 1_000).map(|()| link)
    }

    /// Returns the place of the node that a step is on.
    pub fn arrange(&mut self, step: &VectorStep) -> Result<usize, String> {
        step.cut.iter().for_each(|cut| self.cut.clone_from(cut));
        let Some(name) = &step.on else { return Ok(0) };
        self.names
            .iter()
            .position(|it| it == name)
            .ok_or_else(|| format!("there is no node {name}"))
    }

    pub fn advance(&mut self, scenes: &mut [Scene], mut ms: u64) -> Result<(), String> {
        self.carry(scenes)?;
        while ms > 0 {
            let wakes = scenes
                .iter()
                .filter_map(|it| Some(it.wake_at_ms?.saturating_sub(it.now.monotonic_ms)));
            let step = wakes.fold(ms, u64::min).max(1);
            scenes.iter_mut().try_for_each(|scene| scene.advance(step))?;
            self.carry(scenes)?;
            ms -= step;
        }
        Ok(())
    }

    fn carry(&self, scenes: &mut [Scene]) -> Result<(), String> {
        for _ in 0..MAX_ROUNDS {
            let mut is_quiet = true;
            for from in 0..scenes.len() {
                for Frame { to, data, .. } in scenes[from].take_frames()? {
                    is_quiet = false;
                    let to =
                        self.ids.iter().position(|id| *id == to).ok_or("a frame is for no node")?;
                    if ![from, to].iter().any(|place| self.cut.contains(&self.names[*place])) {
                        let args = [json!(GOAL), json!(self.ids[from]), json!([data, data])];
                        scenes[to].begin_call("receive-frames", &args)?;
                    }
                }
            }
            if is_quiet {
                return Ok(());
            }
        }
        Err("the nodes keep sending frames".into())
    }
}
