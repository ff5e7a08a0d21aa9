//! The options that say which server a judge is on, and what it may cost.

use std::time::Duration;
use std::{env, io};

use anyhow::{Context, Result};
use clap::{Args, value_parser};
use runjury_judge::{Budget, Client, Endpoint};
use serde_json::{Map, Value};

use super::read_text;
use crate::cli::folders::Folder;
use crate::cli::usage;

#[derive(Args)]
#[command(next_help_heading = "Server")]
pub struct Server {
    /// The API's base URL [default: endpoint under [judge] in your config.toml]
    #[arg(
        long,
        value_name = "URL",
        env = "RUNJURY_JUDGE_ENDPOINT",
        hide_env_values = true
    )]
    endpoint: Option<String>,
    /// The model to ask
    #[arg(long, value_name = "NAME", env = "RUNJURY_JUDGE_MODEL")]
    pub judge_model: String,
    /// The environment variable that holds the API key
    #[arg(long, value_name = "NAME", default_value = "RUNJURY_JUDGE_KEY")]
    key_env: String,
    /// The sampling temperature [default: the server's]
    #[arg(long)]
    pub temperature: Option<f64>,
    /// Seconds to wait for a reply
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = value_parser!(u16).range(1..))]
    timeout: u16,
    /// Further tries after a time-out, a 429 or a server error
    #[arg(long, value_name = "N", default_value_t = 5)]
    retries: u8,
    /// The most tokens in a reply, reasoning included; each further question adds 128
    #[arg(long, value_name = "N", default_value_t = 4096, value_parser = value_parser!(u64).range(1..))]
    max_reply_tokens: u64,
    /// Stop after this many requests; the same command resumes
    #[arg(long, value_name = "N")]
    max_requests: Option<u64>,
    /// Stop once the server has counted this many tokens
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// A further header, in which {key} stands for the key, as in 'api-key: {key}'
    #[arg(long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// Further fields of each request, as in '{"reasoning_effort": "low"}'
    #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Map<String, Value>>(text))]
    body: Option<Map<String, Value>>,
}

impl Server {
    /// The further fields of each request, as text.
    pub fn request_fields(&self) -> String {
        self.body
            .clone()
            .map_or(String::new(), |fields| Value::from(fields).to_string())
    }

    /// Builds the API client. The endpoint never comes from a study or a run file, since those are untrusted.
    pub fn client(&self) -> Result<Client> {
        let url = match &self.endpoint {
            Some(url) => Some(url.clone()),
            None => configured_endpoint()?,
        };
        let Some(url) = url.filter(|url| url.starts_with("http://") || url.starts_with("https://"))
        else {
            return Err(usage(
                "there is no default endpoint; pass one, as in --endpoint http://localhost:8080/v1",
            ));
        };
        let key = env::var(&self.key_env)
            .ok()
            .map(|key| key.trim().to_owned());
        let mut headers = Vec::new();
        for header in &self.header {
            let (name, value) = header
                .split_once(':')
                .ok_or_else(|| usage("write --header as NAME: VALUE"))?;
            headers.push((name.trim().to_owned(), value.trim().to_owned()));
        }
        Client::new(Endpoint {
            url,
            model: self.judge_model.clone(),
            key: key.filter(|key| !key.is_empty()),
            timeout: Duration::from_secs(self.timeout.into()),
            retries: self.retries.into(),
            temperature: self.temperature,
            max_reply_tokens: self.max_reply_tokens,
            headers,
            body: self.body.clone().unwrap_or_default(),
            budget: Budget {
                requests: self.max_requests,
                tokens: self.max_tokens,
            },
        })
    }
}

fn configured_endpoint() -> Result<Option<String>> {
    let Some(folder) = Folder::Config.path() else {
        return Ok(None);
    };
    let path = folder.join("config.toml");
    let unreadable = || format!("cannot read {}", path.display());
    let text = match read_text(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.with_context(unreadable)?,
    };
    let config: toml::Table = text.parse().with_context(unreadable)?;
    Ok(config
        .get("judge")
        .and_then(|judge| judge.get("endpoint")?.as_str())
        .map(String::from))
}
