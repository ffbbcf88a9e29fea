//! Finding the program in a command line.

/// Programs that only start what follows them, and the words that some need to do so.
const LAUNCHERS: [&str; 22] = [
    "bash", "bun", "bunx", "command", "dash", "deno", "dlx", "env", "exec", "nice", "node",
    "nodejs", "nohup", "npm", "npx", "pnpm", "pnpx", "run", "sh", "x", "yarn", "zsh",
];

/// Launchers' options whose value is the next word.
const VALUED_OPTIONS: [&str; 8] =
    ["--chdir", "--import", "--require", "--unset", "-C", "-n", "-r", "-u"];

/// The first word that is not a launcher, one of its options or a variable.
pub(super) fn program(command: &[String]) -> Option<&str> {
    let mut previous = "";
    for argument in command {
        if matches!(previous, "-c" | "-lc" | "-ic") {
            return argument.split_whitespace().find(|word| !is_preamble(word));
        }
        if !VALUED_OPTIONS.contains(&previous) && !is_preamble(argument) {
            return Some(argument);
        }
        previous = argument;
    }
    None
}

/// Whether `program` is `name`: as a file in any folder, an npm package, or a file of that package.
pub(super) fn is_named(program: &str, name: &str) -> bool {
    let unversioned = match program.rsplit_once('@') {
        Some((package, version)) if !package.is_empty() && !version.contains('/') => package,
        _ => program,
    };
    unversioned == name
        || file_stem(unversioned) == name
        || program.contains(&format!("node_modules/{name}/"))
}

fn is_preamble(word: &str) -> bool {
    let is_variable = word.split_once('=').is_some_and(|(name, _)| !name.contains('/'));
    word.starts_with('-') || is_variable || LAUNCHERS.contains(&file_stem(word))
}

fn file_stem(path: &str) -> &str {
    let file = path.rsplit('/').next().unwrap_or(path);
    [".js", ".mjs", ".cjs", ".exe"].iter().find_map(|end| file.strip_suffix(end)).unwrap_or(file)
}
