//! Finding the program in a command line.

/// A program that only starts the command that follows it, on this machine and as its descendant.
struct Launcher {
    names: &'static str,
    /// Words that it needs before the command, such as `exec`.
    verbs: &'static str,
    /// Options whose value is the next word, and those whose values are the next two.
    valued: &'static str,
    paired: &'static str,
    /// How many words of its own follow its options.
    operands: usize,
    /// The command starts only after one of these words.
    separators: &'static str,
    /// With `-c`, the command is a shell script in one word.
    scripts: bool,
}

const PLAIN: Launcher = Launcher {
    names: "",
    verbs: "",
    valued: "",
    paired: "",
    operands: 0,
    separators: "",
    scripts: false,
};

const LAUNCHERS: [Launcher; 17] = [
    Launcher { names: "command exec firejail nohup rlwrap setsid torsocks", ..PLAIN },
    Launcher {
        names: "ash bash dash fish ksh sh zsh",
        valued: "-o -O --rcfile --init-file",
        scripts: true,
        ..PLAIN
    },
    Launcher { names: "env", valued: "-C -u --chdir --unset", ..PLAIN },
    Launcher {
        names: "asdf bun bunx deno fnm node nodejs npm npx pipx pixi pnpm pnpx uv uvx volta yarn",
        verbs: "dlx exec run tool x",
        valued: "-C -r --from --import --node --prefix --python --require --spec --using --with",
        scripts: true,
        ..PLAIN
    },
    Launcher { names: "nice ionice", valued: "-c -n --adjustment --class --classdata", ..PLAIN },
    Launcher { names: "stdbuf", valued: "-e -i -o --error --input --output", ..PLAIN },
    Launcher { names: "time", valued: "-f -o --format --output", ..PLAIN },
    Launcher { names: "caffeinate", valued: "-t -w", ..PLAIN },
    Launcher { names: "proxychains proxychains4 sandbox-exec", valued: "-D -f -n -p", ..PLAIN },
    Launcher { names: "timeout", valued: "-k -s --kill-after --signal", operands: 1, ..PLAIN },
    Launcher { names: "chrt flock taskset", operands: 1, ..PLAIN },
    Launcher { names: "direnv", verbs: "exec", operands: 1, ..PLAIN },
    Launcher {
        names: "unshare",
        valued: "-G -R -S -w --map-group --map-user --propagation --root --setgid --setgroups \
                 --setuid --wd",
        ..PLAIN
    },
    Launcher {
        names: "bwrap",
        valued: "--args --argv0 --cap-add --cap-drop --chdir --dev --dir --gid --hostname \
                 --lock-file --mqueue --overlay-src --perms --proc --remount-ro --ro-overlay \
                 --seccomp --size --tmp-overlay --tmpfs --uid --unsetenv",
        paired: "--bind --bind-data --bind-try --chmod --dev-bind --dev-bind-try --file \
                 --ro-bind --ro-bind-data --ro-bind-try --setenv --symlink",
        ..PLAIN
    },
    Launcher { names: "aws-vault doppler dotenv dotenvx mise op", separators: "--", ..PLAIN },
    Launcher { names: "nix", separators: "-c --command", ..PLAIN },
    Launcher { names: "devbox", verbs: "run", ..PLAIN },
];

/// Shell commands that only prepare for the next one.
const PREPARATIONS: &str = ". cd export source";

/// The first word that is not a launcher, one of its own words or a variable.
pub(super) fn program(command: &[String]) -> Option<&str> {
    first_program(&mut command.iter().map(String::as_str), true)
}

/// The script or module that Python runs, if `program` is Python.
pub(super) fn python_script<'a>(command: &'a [String], program: &str) -> Option<&'a str> {
    let version = file_stem(program).strip_prefix("python")?;
    let after = command.iter().skip_while(|word| *word != program).skip(1);
    let mut words = after.map(String::as_str).take_while(|&word| word != "-c");
    let is_python = version.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    words.find(|word| !word.starts_with('-')).filter(|_| is_python)
}

fn first_program<'a>(
    words: &mut dyn Iterator<Item = &'a str>,
    reads_scripts: bool,
) -> Option<&'a str> {
    let (mut launcher, mut operands, mut takes_script) = (&PLAIN, 0, false);
    while let Some(word) = words.next() {
        let is_variable = word.split_once('=').is_some_and(|(name, _)| !name.contains('/'));
        if let Some(letters) = word.strip_prefix('-') {
            let is_short = !letters.starts_with('-');
            takes_script |= launcher.scripts && is_short && letters.contains('c');
            let values = usize::from(has(launcher.valued, word))
                + 2 * usize::from(has(launcher.paired, word));
            words.take(values).for_each(drop);
        } else if takes_script && reads_scripts {
            return program_of_script(word);
        } else if is_variable || has(launcher.verbs, word) {
            continue;
        } else if operands > 0 {
            operands -= 1;
        } else if let Some(next) = LAUNCHERS.iter().find(|it| has(it.names, file_stem(word))) {
            (launcher, operands) = (next, next.operands);
            while !launcher.separators.is_empty() && !has(launcher.separators, words.next()?) {}
        } else {
            return Some(word);
        }
    }
    None
}

fn program_of_script(script: &str) -> Option<&str> {
    let prepares =
        |part: &&str| part.split_whitespace().next().is_none_or(|it| has(PREPARATIONS, it));
    let command = script.split([';', '&', '\n']).find(|part| !prepares(part))?;
    let mut words = command.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
    // A shell inside a script is read as any other launcher, which bounds the depth.
    first_program(&mut words, false)
}

/// Whether `program` is `name`: as a file in any folder, an npm package, or a file of that package.
pub(super) fn is_named(program: &str, name: &str) -> bool {
    let unversioned = match program.rsplit_once('@') {
        Some((package, version)) if !package.is_empty() && !version.contains('/') => package,
        _ => program,
    };
    let stem = file_stem(unversioned);
    // Nix renames what it wraps, and a release's binary often ends in its platform.
    let is_renamed = stem.trim_start_matches('.').strip_prefix(name).is_some_and(|end| {
        ["-wrapped", "-unwrapped", "-x86_64-", "-aarch64-"].iter().any(|it| end.starts_with(it))
    });
    unversioned == name
        || stem == name
        || is_renamed
        || program.contains(&format!("node_modules/{name}/"))
        || program.contains(&format!("/{name}/versions/"))
}

/// The name at the start of a title that a process gave itself, such as `claude bg-spare`.
pub(super) fn titled(program: &str) -> &str {
    program.split(' ').next().unwrap_or(program)
}

fn has(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

fn file_stem(path: &str) -> &str {
    let file = path.rsplit('/').next().unwrap_or(path);
    [".js", ".mjs", ".cjs", ".exe"].iter().find_map(|end| file.strip_suffix(end)).unwrap_or(file)
}
