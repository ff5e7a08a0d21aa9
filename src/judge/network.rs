//! How an endpoint is reached: through which proxy, and trusting which certificates.

use std::net::IpAddr;

use anyhow::{Context, Result, bail, ensure};
use ipnet::IpNet;
use ureq::config::{Config, ConfigBuilder};
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use ureq::{Proxy, ProxyProtocol};

/// The settings of a client that can reach the endpoint.
pub fn route(endpoint: &Uri) -> Result<ConfigBuilder<AgentScope>> {
    let proxy = proxy(endpoint, |name| {
        std::env::var_os(name).map(|value| value.to_string_lossy().into())
    })?;
    let is_encrypted = endpoint.scheme_str() == Some("https")
        || proxy.as_ref().map(Proxy::protocol) == Some(ProxyProtocol::Https);
    let config = Config::builder().proxy(proxy);
    if !is_encrypted {
        return Ok(config);
    }
    Ok(config.tls_config(TlsConfig::builder().root_certs(trusted()?).build()))
}

/// The proxy that curl would use, except that this machine is always reached directly.
fn proxy(endpoint: &Uri, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Proxy>> {
    let first_set = |names: &[&'static str]| {
        names
            .iter()
            .find_map(|&name| Some((name, variable(name).filter(|value| !value.is_empty())?)))
    };
    let host = endpoint
        .host()
        .unwrap_or_default()
        .trim_matches(['[', ']', '.'])
        .to_lowercase();
    let exceptions = first_set(&["no_proxy", "NO_PROXY"]).map(|(_, list)| list.to_lowercase());
    if is_local(&host) || exceptions.is_some_and(|list| is_excepted(&host, &list)) {
        return Ok(None);
    }
    // A web server sets HTTP_PROXY from a request's header, so curl ignores it.
    let names: &[&str] = match endpoint.scheme_str() {
        Some("https") => &["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"],
        _ => &["http_proxy", "all_proxy", "ALL_PROXY"],
    };
    let Some((name, address)) = first_set(names) else {
        return Ok(None);
    };
    // The address may hold a password, so it is not repeated.
    match Proxy::new(address.trim()) {
        Ok(proxy) if matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https) => {
            Ok(Some(proxy))
        }
        _ => bail!(
            "{name} names no HTTP or HTTPS proxy, and nothing is sent around it; correct it, or put {host} in no_proxy"
        ),
    }
}

fn is_local(host: &str) -> bool {
    host == "localhost"
        || host
            .parse::<IpAddr>()
            .is_ok_and(|address| address.is_loopback())
}

fn is_excepted(host: &str, list: &str) -> bool {
    let covers = |entry: &str| match (host.parse::<IpAddr>(), entry.parse::<IpNet>()) {
        (Ok(address), Ok(network)) => network.contains(&address),
        (Ok(address), Err(_)) => entry.parse() == Ok(address),
        (Err(_), _) => host == entry || host.ends_with(&format!(".{entry}")),
    };
    list.trim() == "*"
        || list
            .split([',', ' '])
            .map(|entry| entry.trim_matches('.'))
            .any(covers)
}

/// The system's certificates, or those in `SSL_CERT_FILE`. A system that has none gets Mozilla's.
fn trusted() -> Result<RootCerts> {
    let found = rustls_native_certs::load_native_certs();
    if !found.certs.is_empty() {
        let certificates = Vec::from_iter(
            found
                .certs
                .iter()
                .map(|der| Certificate::from_der(der).to_owned()),
        );
        return Ok(RootCerts::new_with_certs(&certificates));
    }
    if let Some(error) = found.errors.into_iter().next() {
        return Err(error)
            .context("cannot read the trusted certificates; check SSL_CERT_FILE and SSL_CERT_DIR");
    }
    ensure!(
        std::env::var_os("SSL_CERT_FILE").is_none(),
        "SSL_CERT_FILE holds no certificate; it must be in PEM form"
    );
    Ok(RootCerts::WebPki)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn proxy_variables_are_read_as_curl_reads_them() {
        for (endpoint, variables, chosen) in [
            (
                "https://api.test",
                "HTTPS_PROXY=http://a:1 all_proxy=http://b:1",
                "a",
            ),
            (
                "https://api.test",
                "https_proxy=a:1 HTTPS_PROXY=http://b:1",
                "a",
            ),
            ("https://api.test", "http_proxy=http://a:1", "direct"),
            (
                "http://api.test",
                "HTTP_PROXY=http://a:1 https_proxy=http://a:1",
                "direct",
            ),
            ("http://api.test", "http_proxy= ALL_PROXY=http://b:1", "b"),
            (
                "http://api.test",
                "http_proxy=http://a:1 no_proxy=other,.TEST",
                "direct",
            ),
            (
                "http://api.test",
                "http_proxy=http://a:1 no_proxy=i.test",
                "a",
            ),
            (
                "http://api.test",
                "http_proxy=http://a:1 NO_PROXY=*",
                "direct",
            ),
            (
                "http://192.0.2.7",
                "http_proxy=http://a:1 no_proxy=192.0.2.0/24",
                "direct",
            ),
            ("http://[::1]:80", "http_proxy=http://a:1", "direct"),
            ("http://localhost.api.test", "http_proxy=http://a:1", "a"),
            ("https://api.test", "all_proxy=socks5h://a:1", "refused"),
            ("https://api.test", "https_proxy=http://[", "refused"),
        ] {
            let variable = |name: &str| {
                variables
                    .split(' ')
                    .find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
            };
            let found = match proxy(&endpoint.parse().unwrap(), variable) {
                Ok(Some(proxy)) => proxy.host().to_owned(),
                Ok(None) => "direct".into(),
                Err(_) => "refused".into(),
            };
            assert_eq!(found, chosen, "{endpoint} {variables}");
        }
    }
}
