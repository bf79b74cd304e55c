//! Serves the page and its calls over HTTP, on loopback.

use std::convert::Infallible;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::{Semaphore, oneshot};
use tokio::time::timeout;

use crate::guard::{Guard, Refusal, random_text};
use crate::{Backend, page};

const MAX_BODY_BYTES: usize = 4 << 20;
const MAX_HEAD_BYTES: usize = 64 << 10;
/// A browser opens six. Further connections wait.
const MAX_CONNECTIONS: usize = 128;
/// For a request's head, and again for its body.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long answers that are under way may take when the server ends.
const GRACE: Duration = Duration::from_millis(200);
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const JSON: &str = "application/json";

/// A bound address, at which nothing is answered before [`serve`](Self::serve).
pub struct Server {
    url: String,
    socket: TcpListener,
    runtime: Runtime,
    guard: Guard,
    id: String,
}

/// Serves until it is dropped.
#[must_use]
pub struct Serving {
    url: String,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

struct Site {
    guard: Guard,
    backend: Arc<dyn Backend>,
    /// Tells a page that another process has taken the address.
    id: String,
}

impl Server {
    /// `address` is a loopback address with its port, or only a port.
    pub fn bind(address: &str) -> Result<Self, String> {
        let bind = || -> Result<Self, Box<dyn std::error::Error>> {
            let addresses: Vec<SocketAddr> = match address.parse::<u16>() {
                Ok(port) => vec![([127, 0, 0, 1], port).into()],
                Err(_) => address.to_socket_addrs()?.collect(),
            };
            if !addresses.iter().all(|address| address.ip().is_loopback()) {
                return Err("it is not a loopback address; from another machine, use `ssh -L`".into());
            }
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let socket = runtime.block_on(TcpListener::bind(addresses.as_slice()))?;
            let (token, id) = (random_text()?, random_text()?);
            let url = format!("http://{}/#{token}", socket.local_addr()?);
            Ok(Self { url, socket, runtime, guard: Guard::new(token), id })
        };
        bind().map_err(|cause| format!("cannot serve the console on {address}: {cause}"))
    }

    /// The token is its fragment, which a browser does not send anywhere by itself.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Answers on a thread of its own. It adds `id` to the backend's answer to `hello`.
    pub fn serve(self, backend: Arc<dyn Backend>) -> Serving {
        let Self { url, socket, runtime, guard, id } = self;
        let (site, (stop, stopped)) = (Arc::new(Site { guard, backend, id }), oneshot::channel());
        let thread = std::thread::spawn(move || {
            runtime.block_on(async {
                let open = GracefulShutdown::new();
                tokio::select! { () = accept(socket, site, &open) => {}, _ = stopped => {} }
                let _ = timeout(GRACE, open.shutdown()).await;
            });
            // A backend may still be blocked in a call.
            runtime.shutdown_background();
        });
        Serving { url, running: Some((stop, thread)) }
    }
}

impl Serving {
    pub fn url(&self) -> &str {
        &self.url
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

async fn accept(socket: TcpListener, site: Arc<Site>, open: &GracefulShutdown) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(MAX_HEAD_BYTES);
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok((stream, _)) = socket.accept().await else {
            // Such as when file descriptors have run out.
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let site = site.clone();
        let service = service_fn(move |request| respond(site.clone(), request));
        let connection = open.watch(http.serve_connection(TokioIo::new(stream), service));
        tokio::spawn(async move { (connection.await, drop(place)) });
    }
}

async fn respond(site: Arc<Site>, request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
    let (status, (kind, content)) = match route(site, request).await {
        Ok(found) => (StatusCode::OK, found),
        Err(Refusal(status, cause)) => (status, (JSON, json!({"error": cause}).to_string().into())),
    };
    let mut response = Response::new(Full::new(content));
    *response.status_mut() = status;
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    let closing = (status == StatusCode::TOO_MANY_REQUESTS).then_some((header::CONNECTION, "close"));
    for (name, value) in headers.into_iter().chain(closing) {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    Ok(response)
}

/// Gives the answer's media type and content.
async fn route(site: Arc<Site>, request: Request<Incoming>) -> Result<(&'static str, Bytes), Refusal> {
    let (head, body) = request.into_parts();
    site.guard.check_origin(&head.headers)?;
    let call = match (&head.method, head.uri.path().strip_prefix("/api/")) {
        (&Method::POST, Some(call)) => call.to_owned(),
        (&Method::GET | &Method::HEAD, None) => {
            let file = page::file(head.uri.path()).map(|(kind, content)| (kind, Bytes::from_static(content)));
            return file.ok_or_else(|| Refusal(StatusCode::NOT_FOUND, "there is no such file".into()));
        }
        _ => return Err(Refusal(StatusCode::METHOD_NOT_ALLOWED, "GET a file, or POST a call".into())),
    };
    site.guard.check_token(&head.headers)?;
    let body = read(body).await?;
    match tokio::task::spawn_blocking(move || site.answer(&call, &body)).await {
        Ok(Ok(answer)) => Ok((JSON, answer.into())),
        Ok(Err(cause)) => Err(Refusal(StatusCode::BAD_REQUEST, cause)),
        Err(error) => Err(Refusal(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
    }
}

async fn read(body: Incoming) -> Result<Bytes, Refusal> {
    match timeout(PATIENCE, Limited::new(body, MAX_BODY_BYTES).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(Refusal(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("a call has at most {} MiB", MAX_BODY_BYTES >> 20),
        )),
        Ok(Err(error)) => Err(Refusal(StatusCode::BAD_REQUEST, error.to_string())),
        Err(_) => Err(Refusal(StatusCode::REQUEST_TIMEOUT, "the call's body did not arrive".into())),
    }
}

impl Site {
    fn answer(&self, call: &str, body: &[u8]) -> Result<String, String> {
        let body = match body {
            [] => json!({}),
            text => serde_json::from_slice(text).map_err(|error| format!("the call is not JSON: {error}"))?,
        };
        let mut answer = self.backend.answer(call, body)?;
        if let ("hello", Value::Object(hello)) = (call, &mut answer) {
            hello.entry("id").or_insert_with(|| self.id.as_str().into());
        }
        Ok(answer.to_string())
    }
}
