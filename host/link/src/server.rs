//! Where the NATS server is, and how this machine proves itself to it.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use async_nats::{Client, ConnectError, ConnectErrorKind, ConnectOptions, ServerAddr};
use peerage_host::Problem;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use crate::envelope;

/// Three of these with no word from the server end the connection.
const PING_INTERVAL: Duration = Duration::from_secs(5);
const RECONNECT_STEP: Duration = Duration::from_millis(100);
const MAX_RECONNECT_PAUSE: Duration = Duration::from_secs(2);
/// These bound the memory that a slow or hostile server can take. What does not fit is sent again.
const QUEUED_OUT: usize = 64;
const QUEUED_IN: usize = 512;

/// A part of a stored format. Files are named by absolute paths, and read at each start.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Server {
    /// The servers of one cluster, with no credentials.
    pub urls: Vec<String>,
    pub user: Option<String>,
    pub password: Option<String>,
    pub token: Option<String>,
    pub creds: Option<PathBuf>,
    pub nkey: Option<PathBuf>,
    pub tls_ca: Option<PathBuf>,
    pub tls_cert: Option<PathBuf>,
    pub tls_key: Option<PathBuf>,
    pub tls_first: bool,
}

impl Server {
    /// Takes URLs with commas between them. Credentials move out of them, so that no token has any.
    pub fn at(mut self, urls: &str) -> Result<Self, Problem> {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        for url in urls.split(',') {
            let address = address(url.trim())?;
            match (address.username().map(decoded), address.password().map(decoded)) {
                (user, Some(password)) => {
                    self.user = self.user.or(user);
                    self.password.get_or_insert(password);
                }
                (user, None) if self.password.is_some() => self.user = self.user.or(user),
                (token, None) => self.token = self.token.or(token),
            }
            let (scheme, host, port) = (address.scheme(), address.host(), address.port());
            self.urls.push(match host.contains(':') {
                true => format!("{scheme}://[{host}]:{port}"),
                false => format!("{scheme}://{host}:{port}"),
            });
        }
        Ok(self)
    }

    pub fn name(&self) -> String {
        self.urls.join(",")
    }

    /// Tries each server once. After that the client reconnects by itself, also to servers that it
    /// has since learned of.
    pub(crate) async fn connect(&self, options: ConnectOptions) -> Result<Client, Problem> {
        let addresses = self.urls.iter().map(|url| address(url)).collect::<Result<Vec<_>, _>>()?;
        let options = self
            .with_credentials(options)?
            .name("peerage")
            .ping_interval(PING_INTERVAL)
            .client_capacity(QUEUED_OUT)
            .subscription_capacity(QUEUED_IN)
            .reconnect_delay_callback(reconnect_pause);
        let client = options.connect(addresses).await.map_err(|error| self.explain(&error))?;
        if client.max_payload() < envelope::MAX_BYTES {
            let reason = format!(
                "the NATS server takes messages of {} bytes, and a link needs {}; raise its max_payload",
                client.max_payload(),
                envelope::MAX_BYTES
            );
            return Err(Problem::new("server_unsuitable", reason));
        }
        Ok(client)
    }

    fn with_credentials(&self, mut options: ConnectOptions) -> Result<ConnectOptions, Problem> {
        if let Some(user) = self.user.clone() {
            // The `nats` command takes a user with no password for a token.
            options = match self.password.clone() {
                Some(password) => options.user_and_password(user, password),
                None => options.token(user),
            };
        }
        if let Some(token) = self.token.clone() {
            options = options.token(token);
        }
        if let Some(path) = &self.creds {
            options = options.credentials(&read(path)?).map_err(|why| unusable(path, &why))?;
        }
        if let Some(path) = &self.nkey {
            let text = read(path)?;
            let seed = text.split_whitespace().find(|word| word.starts_with("SU"));
            let seed = seed.ok_or_else(|| unusable(path, &"it holds no user's seed"))?;
            options = options.nkey(seed.to_owned());
        }
        // The client's own error would not say which file is missing.
        for path in [&self.tls_ca, &self.tls_cert, &self.tls_key].into_iter().flatten() {
            read(path)?;
        }
        if let Some(path) = self.tls_ca.clone() {
            options = options.add_root_certificates(path).require_tls(true);
        }
        if let Some((certificate, key)) = self.tls_cert.clone().zip(self.tls_key.clone()) {
            options = options.add_client_certificate(certificate, key).require_tls(true);
        }
        Ok(if self.tls_first { options.tls_first() } else { options })
    }

    fn explain(&self, error: &ConnectError) -> Problem {
        // A certificate that is not trusted comes as bad data.
        let cause = error.source().and_then(|it| it.downcast_ref::<io::Error>());
        let is_tls = cause.is_some_and(|it| it.kind() == io::ErrorKind::InvalidData);
        let (code, advice) = match if is_tls { ConnectErrorKind::Tls } else { error.kind() } {
            ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => (
                "server_refused",
                "give this machine's credentials: --creds, --nkey, --token, or --user and --password",
            ),
            ConnectErrorKind::Tls => (
                "server_refused",
                "check the server's certificate, --tlsca, --tlscert and --tlskey",
            ),
            _ => ("server_unreachable", "check that it runs, and that this machine can reach it"),
        };
        let reason = format!("no connection to the NATS server {}: {error}; {advice}", self.name());
        Problem::new(code, reason)
    }
}

/// None before the first attempt.
pub(crate) fn reconnect_pause(attempt: usize) -> Duration {
    let failures = u32::try_from(attempt.saturating_sub(1)).unwrap_or(u32::MAX);
    RECONNECT_STEP.saturating_mul(failures).min(MAX_RECONNECT_PAUSE)
}

/// The error does not quote the URL, which may hold a password.
fn address(url: &str) -> Result<ServerAddr, Problem> {
    let is_usable = |it: &ServerAddr| {
        let has_path = !matches!(it.clone().into_inner().path(), "" | "/");
        !it.is_websocket() && !it.host().is_empty() && !has_path
    };
    url.parse().ok().filter(is_usable).ok_or_else(|| {
        let reason = "that is no NATS URL; write nats://HOST:PORT, or tls://HOST:PORT";
        Problem::new("url_invalid", reason)
    })
}

fn read(path: &Path) -> Result<String, Problem> {
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return Err(unusable(
            path,
            &"it is not an ordinary file, which the daemon could read again",
        ));
    }
    fs::read_to_string(path).map_err(|error| unusable(path, &error))
}

fn unusable(path: &Path, cause: &dyn std::fmt::Display) -> Problem {
    let reason = format!("{} cannot be used: {cause}; check the path", path.display());
    Problem::new("file_unreadable", reason)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_move_out_of_urls() {
        let server = Server::default().at("nats://ann:p%40ss@one, tls://[::1]:5222,two").unwrap();
        assert_eq!(server.name(), "nats://one:4222,tls://[::1]:5222,nats://two:4222");
        assert_eq!((server.user.unwrap(), server.password.unwrap()), ("ann".into(), "p@ss".into()));

        let server = Server::default().at("nats://word@one").unwrap();
        assert_eq!(
            (server.name(), server.token.unwrap()),
            ("nats://one:4222".into(), "word".into())
        );
    }

    #[test]
    fn a_wrong_url_is_refused_and_not_repeated() {
        for url in ["", "http://ann:secret@one", "ws://one", "nats://", "one:port", "a:1/secret@b"]
        {
            let problem = Server::default().at(url).err().unwrap();
            assert!(problem.code == "url_invalid" && !problem.reason.contains("secret"), "{url}");
        }
    }
}
