//! `setup --remove` gives back the user's arrangement, and keeps what they have added since.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::layouts::{json_text, pick, toml_text};
use crate::{Scratch, has};

/// `PEERAGE_SETUP_SEEDS` asks for more.
const SEEDS: u64 = 100;
const FILES: [(&str, &[&str]); 5] = [
    ("claude", &[".claude.json", ".claude/settings.json"]),
    ("codex", &[".codex/config.toml", ".codex/hooks.json"]),
    ("gemini", &[".gemini/settings.json"]),
    ("opencode", &[".config/opencode/opencode.json", ".config/opencode/opencode.jsonc"]),
    ("pi", &[".pi/agent/settings.json"]),
];

/// Each path's mode, a file's count of hard links, and its text or where it leads.
type Tree = BTreeMap<PathBuf, (u32, u64, String)>;

fn tree(folder: &Path) -> Tree {
    let mut found = Tree::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let facts = path.symlink_metadata().unwrap();
        let (links, content) = if facts.is_dir() {
            found.extend(tree(&path));
            (0, String::new())
        } else if facts.is_symlink() {
            (0, fs::read_link(&path).unwrap().display().to_string())
        } else {
            (facts.nlink(), fs::read_to_string(&path).unwrap())
        };
        found.insert(path, (facts.mode(), links, content));
    }
    found
}

fn arrange(random: &mut Rng, scratch: &Scratch, files: &[&str]) {
    for (number, &file) in files.iter().enumerate() {
        let text = if file.ends_with("toml") { toml_text(random) } else { json_text(random) };
        let (path, elsewhere) = (scratch.path(file), format!("dotfiles/{number}"));
        let way = random.u8(..10);
        if way > 0 {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            scratch.write(&elsewhere, &text);
        }
        match way {
            0 | 1 => {}
            2 => symlink(scratch.path(&elsewhere), &path).unwrap(),
            3 => symlink(scratch.path(&format!("later/{number}")), &path).unwrap(),
            4 => fs::hard_link(scratch.path(&elsewhere), &path).unwrap(),
            _ => {
                scratch.write(file, &text);
                let mode = pick(random, &[0o600, 0o644, 0o444, 0o664]);
                fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
            }
        }
    }
    let folder = Path::new(files[files.len() - 1]).parent().unwrap();
    let inside = |name: &str| folder.join(name).display().to_string();
    match random.u8(..6) {
        0 => fs::create_dir_all(scratch.path(&inside("skills/peerage"))).unwrap(),
        1 => fs::create_dir_all(scratch.path(&inside("plugins"))).unwrap(),
        2 => scratch.write(&inside("skills/peerage/SKILL.md"), "my own"),
        _ => {}
    }
}

/// The file's values, as a parser of its own reads them.
fn values(scratch: &Scratch, file: &str) -> Value {
    let text = fs::read_to_string(scratch.path(file)).unwrap_or_default();
    let text = text.trim_start_matches('\u{feff}');
    if file.ends_with("toml") {
        return toml::from_str(text).unwrap();
    }
    let options = jsonc_parser::ParseOptions { allow_missing_commas: false, ..Default::default() };
    jsonc_parser::parse_to_serde_value(text, &options).unwrap()
}

/// A setting before all others, in a file that has some.
fn with_addition(file: &str, text: &str) -> String {
    let start = text.len() - text.trim_start_matches('\u{feff}').len();
    let (at, addition) = match text.find('{') {
        Some(brace) if !file.ends_with("toml") => (brace + 1, "\"added\": [1, 2],"),
        _ => (start, "added = [1, 2]\n"),
    };
    [&text[..at], addition, &text[at..]].concat()
}

#[test]
fn any_arrangement_comes_back_exactly_with_what_was_added_since() {
    let seeds = std::env::var("PEERAGE_SETUP_SEEDS").map_or(SEEDS, |it| it.parse().unwrap());
    for (seed, (kind, files)) in (0..seeds).flat_map(|seed| FILES.map(|it| (seed, it))) {
        let (scratch, mut random) = (Scratch::new(), Rng::with_seed(seed));
        arrange(&mut random, &scratch, files);
        let mut expected = tree(scratch.0.path());
        let has_settings = |file: &&str| {
            values(&scratch, file).as_object().is_some_and(|members| !members.is_empty())
        };
        let edited: Vec<_> = files.iter().copied().filter(has_settings).collect();
        let case = format!("{kind}, seed {seed}: {expected:?}");
        let perform = |flags: &str| {
            let output = scratch.run(&format!("--format json setup {kind}{flags}"), b"");
            let answer: Value = serde_json::from_slice(&output.stdout).unwrap();
            assert_eq!(answer["ok"], true, "{answer} {case}");
            answer["changes"].as_array().unwrap().len()
        };

        perform("");
        let all = files.iter().map(|file| values(&scratch, file).to_string()).collect::<String>();
        let hooks = match kind {
            "claude" | "codex" => 6,
            "gemini" => 5,
            _ => 0,
        };
        assert_eq!(all.matches("# peerage").count(), hooks, "{case}");
        assert!(kind == "pi" || all.contains("\"peerage\":"), "{case}");
        for file in edited.into_iter().filter(|_| random.bool()) {
            let path = scratch.path(file);
            if let Some((_, 1, text)) = expected.get_mut(&path).filter(|it| it.0 & 0o200 != 0) {
                *text = with_addition(file, text);
                fs::write(&path, with_addition(file, &scratch.read(file))).unwrap();
            }
        }
        assert_eq!(perform(""), 0, "{case}");
        perform(" --remove");
        assert_eq!(tree(scratch.0.path()), expected, "{case}");
        assert_eq!(perform(" --remove"), 0, "{case}");
    }
}

#[test]
fn what_the_user_adds_beside_ours_outlasts_a_second_setup_and_the_removal() {
    let scratch = Scratch::new();
    scratch.ok("setup claude");
    let mine = json!({"type": "command", "command": "beep"});
    let mut settings = values(&scratch, ".claude/settings.json");
    settings["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(mine.clone());
    settings["permissions"]["allow"].as_array_mut().unwrap().insert(0, json!("Read"));
    scratch.write(".claude/settings.json", format!("{settings:#}"));
    let skill = scratch.read(".claude/skills/peerage/SKILL.md") + "- Ask me first.\n";
    scratch.write(".claude/skills/peerage/SKILL.md", &skill);

    assert_eq!(scratch.ok("setup claude")["changes"], json!([]));
    has(scratch.text("setup claude --remove"), "SKILL.md is yours");
    let left = json!({"hooks": {"Stop": [{"hooks": [mine]}]}, "permissions": {"allow": ["Read"]}});
    assert_eq!(scratch.read(".claude/settings.json"), format!("{left:#}"));
    assert_eq!(scratch.read(".claude/skills/peerage/SKILL.md"), skill);
    assert!(!scratch.path(".claude.json").exists());
}

#[test]
fn an_empty_object_comes_back_after_the_agent_has_saved_the_file_its_own_way() {
    let scratch = Scratch::new();
    scratch.write(".claude.json", r#"{"mcpServers":{},"starts":1}"#);
    scratch.ok("setup claude");
    let mut saved = values(&scratch, ".claude.json");
    saved["starts"] = json!(2);
    scratch.write(".claude.json", format!("{saved:#}"));
    scratch.ok("setup claude --remove");
    assert_eq!(scratch.read(".claude.json"), "{\n  \"mcpServers\": {},\n  \"starts\": 2\n}");
}

#[test]
fn a_withdrawn_approval_stays_withdrawn() {
    let scratch = Scratch::new();
    scratch.ok("setup gemini");
    let file = ".gemini/settings.json";
    scratch.write(file, scratch.read(file).replace("\"trust\": true", "\"trust\": false"));
    assert_eq!(scratch.ok("setup gemini")["changes"], json!([]));
    assert_eq!(values(&scratch, file)["mcpServers"]["peerage"]["trust"], false);
}

#[test]
fn codex_keeps_its_hooks_in_one_file() {
    let (scratch, file) = (Scratch::new(), ".codex/config.toml");
    // What Codex notes when a person trusts a hook is no hook.
    scratch.write(file, "[hooks.state.some]\ntrusted_hash = 'x'\n");
    scratch.ok("setup codex");
    has(scratch.read(".codex/hooks.json"), "hook Stop --kind codex");

    let mine = "\n[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ntype = 'command'\ncommand = 'beep'\n";
    scratch.write(file, scratch.read(file) + mine);
    scratch.ok("setup codex");
    assert!(!scratch.path(".codex/hooks.json").exists());
    let stop = &values(&scratch, file)["hooks"]["Stop"];
    assert_eq!(stop[0]["hooks"][0]["command"], "beep");
    has(stop[1]["hooks"][0]["command"].as_str().unwrap(), "hook Stop --kind codex");
    scratch.ok("setup codex --remove");
    assert_eq!(scratch.read(file), format!("[hooks.state.some]\ntrusted_hash = 'x'\n{mine}"));
}

#[test]
fn the_first_releases_setup_is_undone_also_after_a_newer_one() {
    let written = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/setups/0.1.0.json");
    let written: BTreeMap<String, BTreeMap<String, [Option<String>; 2]>> =
        serde_json::from_slice(&fs::read(written).unwrap()).unwrap();
    for ((kind, files), again) in written.iter().flat_map(|it| [(it, false), (it, true)]) {
        let scratch = Scratch::new();
        let write = |side: usize| {
            let present = files.iter().filter_map(|(file, it)| Some((file, it[side].as_ref()?)));
            present.for_each(|(file, text)| scratch.write(file, text));
        };
        write(0);
        let before = tree(scratch.0.path());
        write(1);
        if again {
            scratch.ok(&format!("setup {kind}"));
            assert!(!format!("{:?}", tree(scratch.0.path())).contains("/opt/old"), "{kind}");
        }
        scratch.ok(&format!("setup {kind} --remove"));
        let texts =
            |tree: Tree| tree.into_iter().map(|(path, it)| (path, it.2)).collect::<Vec<_>>();
        assert_eq!(texts(tree(scratch.0.path())), texts(before), "{kind}");
    }
}

#[test]
fn a_file_that_cannot_be_written_leaves_all_as_it_was() {
    let scratch = Scratch::new();
    scratch.write(".claude/skills", "a file where a folder should be");
    scratch.write(".claude/settings.json", "{}");
    let before = tree(scratch.0.path());
    has(scratch.refusal("setup claude"), "file_unwritable");
    assert_eq!(tree(scratch.0.path()), before);
}

#[test]
fn hooks_name_the_link_that_an_upgrade_moves() {
    let scratch = Scratch::shop();
    scratch.stand_in("claude", "");
    let link = scratch.path("bin/peerage");
    symlink(env!("CARGO_BIN_EXE_peerage"), &link).unwrap();
    let hook = format!("'{}' hook Stop", link.display());
    // By its name, by the link, and by the file that the link leads to.
    for program in ["peerage", "bin/peerage", env!("CARGO_BIN_EXE_peerage")] {
        for words in ["setup claude --remove", "setup claude", "run api -- claude"] {
            let usual = scratch.command(words);
            let mut command = Command::new(program);
            command.args(usual.get_args()).current_dir(scratch.0.path()).env_clear();
            command.envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
            assert!(command.output().unwrap().status.success(), "{program} {words}");
        }
        has(scratch.read(".claude/settings.json"), &hook);
        has(scratch.read("state/launch/claude/hooks/hooks.json"), &hook);
        has(scratch.read("started"), &format!("\"command\":\"{}\"", link.display()));
    }
}

#[test]
fn the_set_up_of_each_further_agent_settles_and_leaves_nothing_behind() {
    for kind in ["cline", "copilot", "crush", "kilo", "kimi", "omp", "openhands", "qwen", "vibe"] {
        let scratch = Scratch::new();
        scratch
            .write(".kimi-code/config.toml", "# mine\n[[hooks]]\nevent = 'Stop'\ncommand = 'x'\n");
        let before = tree(&scratch.path(""));
        assert_ne!(scratch.ok(&format!("setup {kind}"))["changes"], json!([]), "{kind}");
        assert_eq!(scratch.ok(&format!("setup {kind}"))["changes"], json!([]), "{kind}");
        scratch.ok(&format!("setup {kind} --remove"));
        assert_eq!(tree(&scratch.path("")), before, "{kind}");
    }
    has(Scratch::new().refusal("setup aider"), "nothing_to_set_up");
}
