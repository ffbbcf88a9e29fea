//! Credentials that are known by their shape, and the small steps that scanners here share.

/// A prefix, and the fewest characters that follow it in a real key.
pub const KEY_PREFIXES: [(&str, usize); 24] = [
    ("ghp_", 16),
    ("gho_", 16),
    ("ghu_", 16),
    ("ghs_", 16),
    ("ghr_", 16),
    ("github_pat_", 16),
    ("xoxa-", 10),
    ("xoxb-", 10),
    ("xoxp-", 10),
    ("xoxr-", 10),
    ("xoxs-", 10),
    ("aiza", 20),
    ("sk_live_", 10),
    ("sk_test_", 10),
    ("rk_live_", 10),
    ("rk_test_", 10),
    ("npm_", 20),
    ("pypi-", 20),
    ("akia", 16),
    ("asia", 16),
    ("glpat-", 20),
    ("xapp-", 20),
    ("whsec_", 20),
    ("hf_", 30),
];

const SHORTEST_KEY: usize = {
    let (mut shortest, mut rest) = (usize::MAX, KEY_PREFIXES.as_slice());
    while let [(prefix, least), others @ ..] = rest {
        if prefix.len() + *least < shortest {
            shortest = prefix.len() + *least;
        }
        rest = others;
    }
    shortest
};

pub fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

pub fn is_key_byte(byte: u8) -> bool {
    is_word(byte) || byte == b'-'
}

/// How many bytes at the start pass the test.
pub fn run(bytes: &[u8], test: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|&byte| !test(byte)).unwrap_or(bytes.len())
}

/// Whether the first `count` bytes exist and pass the test. It never reads further.
pub fn at_least(bytes: &[u8], count: usize, test: impl Fn(u8) -> bool) -> bool {
    bytes.get(..count).is_some_and(|head| head.iter().all(|&byte| test(byte)))
}

/// What follows `prefix`, in any letter case.
pub fn after<'a>(bytes: &'a [u8], prefix: &str) -> Option<&'a [u8]> {
    // Most tries end at the first byte.
    if bytes.first()? | 0x20 != prefix.as_bytes().first()? | 0x20 {
        return None;
    }
    let (head, rest) = bytes.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix.as_bytes()).then_some(rest)
}

/// Whether a well-known kind of key starts here.
pub fn starts_key(bytes: &[u8]) -> bool {
    at_least(bytes, SHORTEST_KEY, is_key_byte)
        && KEY_PREFIXES.iter().any(|&(prefix, least)| {
            let Some(rest) = after(bytes, prefix) else { return false };
            match prefix {
                "akia" | "asia" | "npm_" | "hf_" => {
                    at_least(rest, least, |byte| byte.is_ascii_alphanumeric())
                }
                _ => at_least(rest, least, is_key_byte),
            }
        })
}

/// Whether a JSON web token starts here: three dotted parts, the first an encoded object.
pub fn starts_jwt(bytes: &[u8]) -> bool {
    let Some(mut rest) = after(bytes, "eyj") else { return false };
    for _ in 0..2 {
        match rest.split_at(run(rest, is_key_byte)) {
            (head, [b'.', tail @ ..]) if head.len() >= 8 => rest = tail,
            _ => return false,
        }
    }
    at_least(rest, 8, is_key_byte)
}

/// Whether the line that opens (`BEGIN`) or closes (`END`) a private key in PEM form starts here.
pub fn starts_pem(bytes: &[u8], edge: &str) -> bool {
    after(bytes, "-----").and_then(|rest| after(rest, edge)).is_some_and(|rest| {
        let label = &rest[..run(rest, |byte| byte.is_ascii_alphanumeric() || byte == b' ')];
        label.windows(11).any(|part| part.eq_ignore_ascii_case(b"private key"))
    })
}
