//! An HTTP server on loopback that plays prepared responses and keeps the requests.
//!
//! It refuses what a vendor would, by the rules in [`crate::strict`].

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::strict::{Api, Refusal, Rule, Vendor};

/// The empty chunk that ends a body.
const LAST_CHUNK: &[u8] = b"0\r\n\r\n";

/// One response.
#[derive(Clone)]
pub struct Response {
    status: u16,
    headers: Vec<(&'static str, String)>,
    chunks: Vec<Vec<u8>>,
    pause: Duration,
    ending: Ending,
    hangs_up: bool,
}

/// What follows the last chunk.
#[derive(Clone, Copy)]
pub enum Ending {
    /// The end of the body.
    Clean,
    /// The connection closes.
    Cut,
    /// The end of the body. The connection then closes as soon as the client uses it again.
    Stale,
    /// Nothing, until the client hangs up.
    Stall,
}

impl Response {
    /// A stream of server-sent events with this text.
    pub fn stream(body: impl Into<Vec<u8>>) -> Self {
        let headers = vec![("content-type", "text/event-stream".into())];
        Self {
            status: 200,
            headers,
            chunks: vec![body.into()],
            pause: Duration::ZERO,
            ending: Ending::Clean,
            hangs_up: false,
        }
    }

    /// No response at all: the server reads the request and closes the connection.
    pub fn hang_up() -> Self {
        Self {
            hangs_up: true,
            ..Self::stream("")
        }
    }

    /// A stream with one event for each value.
    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        let mut body = String::new();
        for event in events {
            body += &format!("data: {event}\n\n");
        }
        Self::stream(body)
    }

    /// A response with a JSON body.
    pub fn json(status: u16, body: Value) -> Self {
        Self {
            status,
            headers: vec![("content-type", "application/json".into())],
            ..Self::stream(body.to_string())
        }
    }

    /// An error as OpenAI words them.
    pub fn failure(status: u16, message: &str) -> Self {
        Self::json(status, json!({ "error": { "message": message } }))
    }

    /// Adds a header.
    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    /// Sends the body in chunks whose sizes come from `size`.
    pub fn split(self, mut size: impl FnMut() -> usize) -> Self {
        let body = self.chunks.concat();
        let mut chunks = Vec::new();
        let mut rest = &body[..];
        while !rest.is_empty() {
            let (chunk, more) = rest.split_at(size().clamp(1, rest.len()));
            chunks.push(chunk.to_vec());
            rest = more;
        }
        Self { chunks, ..self }
    }

    /// Waits this long before each chunk.
    pub fn slowly(self, pause: Duration) -> Self {
        Self { pause, ..self }
    }

    /// Sets what follows the last chunk.
    pub fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }

    /// Returns whether the connection stays open.
    fn send(&self, connection: &mut TcpStream) -> io::Result<bool> {
        if self.hangs_up {
            return Ok(false);
        }
        let mut head = format!("HTTP/1.1 {} X\r\n", self.status);
        for (name, value) in &self.headers {
            head += &format!("{name}: {value}\r\n");
        }
        head += "transfer-encoding: chunked\r\n\r\n";
        connection.write_all(head.as_bytes())?;

        for chunk in &self.chunks {
            // An empty chunk would end the body.
            if chunk.is_empty() {
                continue;
            }
            std::thread::sleep(self.pause);
            let size_line = format!("{:x}\r\n", chunk.len());
            let framed = [size_line.as_bytes(), chunk, b"\r\n"].concat();
            connection.write_all(&framed)?;
        }
        match self.ending {
            Ending::Clean => {
                connection.write_all(LAST_CHUNK)?;
                return Ok(true);
            }
            Ending::Cut => {}
            Ending::Stale => {
                connection.write_all(LAST_CHUNK)?;
                connection.peek(&mut [0])?;
            }
            Ending::Stall => {
                io::copy(connection, &mut io::sink())?;
            }
        }
        Ok(false)
    }
}

/// One request.
#[derive(Debug, Clone)]
pub struct Request {
    /// The path, with its query.
    pub path: String,
    /// The headers, by lower-case name.
    pub headers: BTreeMap<String, String>,
    /// The body as it came.
    pub text: String,
}

impl Request {
    /// The body as JSON.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).expect("a JSON body")
    }

    fn read(connection: &mut impl BufRead) -> Option<Self> {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            let count = connection.read_until(b'\n', &mut head).ok()?;
            if count == 0 {
                return None;
            }
        }
        let mut room = [httparse::EMPTY_HEADER; 64];
        let mut parsed = httparse::Request::new(&mut room);
        parsed.parse(&head).ok()?;
        let mut headers = BTreeMap::new();
        for header in parsed.headers.iter() {
            let value = String::from_utf8_lossy(header.value).into_owned();
            headers.insert(header.name.to_lowercase(), value);
        }
        let length = headers
            .get("content-length")
            .and_then(|length| length.parse().ok())
            .unwrap_or(0);
        let mut text = String::new();
        let count = connection.take(length).read_to_string(&mut text).ok()?;
        if count as u64 != length {
            return None;
        }
        Some(Self {
            path: parsed.path?.into(),
            headers,
            text,
        })
    }
}

type Handler = Arc<dyn Fn(&Request) -> Response + Send + Sync>;

#[derive(Default)]
struct State {
    script: VecDeque<Response>,
    handler: Option<Handler>,
    requests: Vec<Request>,
    connection_count: usize,
    vendor: Vendor,
    waived: Vec<Rule>,
    refusals: Vec<Refusal>,
}

/// The server. It runs until the process ends.
///
/// Dropping it fails the test if it has refused a request, because the agent may have recovered.
pub struct Server {
    /// Its address, without a slash at the end.
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    /// Starts a server with no responses.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a port");
        let server = Self {
            url: format!("http://{}", listener.local_addr().expect("an address")),
            state: Arc::default(),
        };
        let state = server.state.clone();
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let state = state.clone();
                std::thread::spawn(move || serve(connection, &state));
            }
        });
        server
    }

    /// Replaces the responses that are yet to be played.
    pub fn play(&self, responses: impl IntoIterator<Item = Response>) {
        self.state.lock().script = responses.into_iter().collect();
    }

    /// Answers with a function once the prepared responses have run out.
    pub fn handle(&self, handler: impl Fn(&Request) -> Response + Send + Sync + 'static) {
        self.state.lock().handler = Some(Arc::new(handler));
    }

    /// Accepts requests that break this rule. The reason is for the test's reader.
    pub fn waive(&self, rule: Rule, reason: &str) {
        assert!(!reason.is_empty(), "a waiver needs a reason");
        self.state.lock().waived.push(rule);
    }

    /// Takes the refusals so far, which then no longer fail the test.
    pub fn take_refusals(&self) -> Vec<Refusal> {
        std::mem::take(&mut self.state.lock().refusals)
    }

    /// The requests so far.
    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().requests.clone()
    }

    /// How many connections clients have opened.
    pub fn connection_count(&self) -> usize {
        self.state.lock().connection_count
    }

    /// Drops the requests so far.
    pub fn forget(&self) {
        self.state.lock().requests.clear();
    }

    /// The latest request.
    pub fn last(&self) -> Request {
        self.state
            .lock()
            .requests
            .last()
            .expect("a request")
            .clone()
    }

    /// An entry of `models.json` for this server, whose model `m` thinks and reads images.
    pub fn provider(&self, api: &str) -> Value {
        let model = json!({
            "id": "m",
            "reasoning": true,
            "input": ["text", "image"],
            "cost": { "input": 1, "output": 2 },
        });
        let base_url = format!("{}/v1", self.url);
        json!({ "baseUrl": base_url, "api": api, "apiKey": KEY, "models": [model] })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let Some(first) = self.take_refusals().into_iter().next() else {
            return;
        };
        if std::thread::panicking() {
            eprintln!("the server refused a request by {first}");
        } else {
            panic!("the server refused a request by {first}");
        }
    }
}

/// The key of [`Server::provider`].
pub const KEY: &str = "test-key-5f1c9a";

fn serve(connection: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    state.lock().connection_count += 1;
    connection.set_nodelay(true)?;
    let mut connection = BufReader::new(connection);
    while let Some(request) = Request::read(&mut connection) {
        let response = respond(&request, state);
        if !response.send(connection.get_mut())? {
            break;
        }
    }
    Ok(())
}

fn respond(request: &Request, state: &Mutex<State>) -> Response {
    state.lock().requests.push(request.clone());
    let Some(api) = Api::at(&request.path) else {
        return next_response(request, state);
    };
    if let Some(refusal) = refuse(api, request, &mut state.lock()) {
        return refusal;
    }
    let response = next_response(request, state);
    state
        .lock()
        .vendor
        .sign(api, request, &response.chunks.concat());
    response
}

fn refuse(api: Api, request: &Request, state: &mut State) -> Option<Response> {
    let mut refusals = state.vendor.check(api, request);
    refusals.retain(|refusal| !state.waived.contains(&refusal.rule));
    let response = api.refuse(refusals.first()?);
    state.refusals.extend(refusals);
    Some(response)
}

fn next_response(request: &Request, state: &Mutex<State>) -> Response {
    let mut state = state.lock();
    if let Some(prepared) = state.script.pop_front() {
        return prepared;
    }
    let handler = state.handler.clone();
    // A handler may take its time, and other requests must be served meanwhile.
    drop(state);
    match handler {
        Some(handler) => handler(request),
        // The agent neither retries this status nor tries to recover from it, as it would from a
        // 400.
        None => Response::failure(410, "the script has run out"),
    }
}
