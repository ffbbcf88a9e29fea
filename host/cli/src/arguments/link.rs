//! The arguments of `link`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};

#[derive(Debug, Subcommand)]
pub enum Link {
    /// Share the goal from this machine, through a NATS server with JetStream
    Create {
        /// nats://HOST:PORT or tls://HOST:PORT; for a cluster, several with commas between them
        #[arg(value_name = "NATS_URL")]
        url: String,
        /// What the others call this machine
        #[arg(long, value_name = "NAME")]
        machine: String,
        #[command(flatten)]
        access: Access,
    },
    /// Print a token with which one more machine can join, once
    Invite {
        /// What that machine is to be called
        name: String,
        /// How long the token works, such as 10m or 48h
        #[arg(long, value_name = "TIME", value_parser = super::duration, default_value = "1h")]
        expires: Duration,
    },
    /// Join a goal that another machine shares
    Join {
        /// What `invite` printed, or - for standard input
        #[arg(value_name = "TOKEN")]
        invitation: String,
        /// Where this machine reaches the server, if not where the inviting one does
        #[arg(long, value_name = "NATS_URL")]
        url: Option<String>,
        #[command(flatten)]
        access: Access,
    },
    /// Show each link: its server, its machines, and what waits for them
    Status,
    /// Take a machine off the goal that this one shares, and withdraw its tokens
    Revoke { name: String },
    /// Take this machine off the goal. On the one that shares it, this ends the link for all
    Leave,
}

// The flags and variables are those of the `nats` command.
#[derive(Debug, Args)]
#[command(next_help_heading = "Access to the server")]
pub struct Access {
    /// A file of user credentials
    #[arg(long, value_name = "FILE", env = "NATS_CREDS")]
    pub creds: Option<PathBuf>,
    /// A file with a user's NKey seed
    #[arg(long, value_name = "FILE", env = "NATS_NKEY")]
    pub nkey: Option<PathBuf>,
    /// A user's name
    #[arg(long, env = "NATS_USER", hide_env_values = true)]
    pub user: Option<String>,
    /// That user's password; other users cannot see it in the variable
    #[arg(long, env = "NATS_PASSWORD", hide_env_values = true)]
    pub password: Option<String>,
    /// The server's own token, which is not the one from `invite`
    #[arg(long, value_name = "NATS_TOKEN", env = "NATS_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
    /// The authority of the server's certificate, if the system does not know it
    #[arg(long, alias = "tls-ca", value_name = "FILE", env = "NATS_CA")]
    pub tlsca: Option<PathBuf>,
    /// This machine's certificate
    #[arg(long, alias = "tls-cert", value_name = "FILE", env = "NATS_CERT", requires = "tlskey")]
    pub tlscert: Option<PathBuf>,
    /// That certificate's key
    #[arg(long, alias = "tls-key", value_name = "FILE", env = "NATS_KEY", requires = "tlscert")]
    pub tlskey: Option<PathBuf>,
    /// Begin with TLS, before the server's greeting
    #[arg(long, alias = "tls-first")]
    pub tlsfirst: bool,
}
