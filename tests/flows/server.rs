//! A chat endpoint on the loopback interface that misbehaves on cue.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::json;

#[derive(Clone, Copy)]
pub enum Reply {
    Says(&'static str),
    /// A status with any further header lines, and a body.
    Raw(&'static str, &'static str),
    Cut,
    Stall,
}

pub struct Server {
    pub endpoint: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// Gives these replies in order, and the last one from then on.
    pub fn start(replies: &'static [Reply]) -> Self {
        Self::serve("http", replies, |stream| stream)
    }

    /// The same over TLS, with the certificate to trust.
    pub fn encrypted(replies: &'static [Reply]) -> (Self, String) {
        let own = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        let cryptography = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let config = ServerConfig::builder_with_provider(cryptography)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![own.cert.der().clone()], own.signing_key.into());
        let config = Arc::new(config.unwrap());
        let encrypt =
            move |stream| StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream);
        (Self::serve("https", replies, encrypt), own.cert.pem())
    }

    fn serve<S: Read + Write>(
        scheme: &str,
        replies: &'static [Reply],
        wrap: impl Fn(TcpStream) -> S + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            endpoint: format!("{scheme}://{}/v1", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            let mut stalled = Vec::new();
            for (mut stream, number) in listener.incoming().flatten().map(wrap).zip(0..) {
                // A client that distrusts the certificate hangs up.
                let Ok(request) = read_request(&mut stream) else {
                    continue;
                };
                requests.lock().unwrap().push(request);
                let (status, body, missing) = match replies[number.min(replies.len() - 1)] {
                    Reply::Says(text) => {
                        let usage = json!({"prompt_tokens": 100, "completion_tokens": 10});
                        let choice = json!({"message": {"content": text}});
                        let body = json!({"choices": [choice], "usage": usage});
                        ("200 OK", body.to_string(), 0)
                    }
                    Reply::Raw(status, body) => (status, body.into(), 0),
                    Reply::Cut => ("200 OK", "{\"choi".into(), 100),
                    Reply::Stall => {
                        stalled.push(stream);
                        continue;
                    }
                };
                let length = body.len() + missing;
                let _ = write!(
                    stream,
                    "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
                );
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn read_request(stream: impl Read) -> std::io::Result<String> {
    let (mut reader, mut request) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut request)? > 2 {}
    let length = request.lines().find_map(|line| {
        line.to_lowercase()
            .strip_prefix("content-length: ")?
            .parse()
            .ok()
    });
    reader.take(length.unwrap()).read_to_string(&mut request)?;
    Ok(request)
}
