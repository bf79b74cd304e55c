//! Connections that are not closed before their clients have read them to the end.
//!
//! A client answers what it reads with window updates. Those would make a closed socket reset the
//! connection, and the rest of a stream would be lost.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::mpsc::Sender;
use tonic::transport::server::Connected;

const PATIENCE: Duration = Duration::from_secs(3);

/// The sender is dropped when the socket is really closed.
pub struct Lingering(Option<(TcpStream, Sender<()>)>);

impl Lingering {
    pub fn new(socket: TcpStream, open: Sender<()>) -> Self {
        Self(Some((socket, open)))
    }

    fn socket(self: Pin<&mut Self>) -> Pin<&mut TcpStream> {
        Pin::new(&mut self.get_mut().0.as_mut().expect("only dropping takes the socket").0)
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        if let (Some((mut socket, open)), Ok(runtime)) =
            (self.0.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(async move {
                let _ = socket.shutdown().await;
                let _ = tokio::time::timeout(PATIENCE, tokio::io::copy(&mut socket, &mut tokio::io::sink()))
                    .await;
                drop(open);
            });
        }
    }
}

impl Connected for Lingering {
    type ConnectInfo = ();

    fn connect_info(&self) {}
}

impl AsyncRead for Lingering {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context, into: &mut ReadBuf) -> Poll<io::Result<()>> {
        self.socket().poll_read(cx, into)
    }
}

impl AsyncWrite for Lingering {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.socket().poll_write(cx, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.socket().poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.socket().poll_shutdown(cx)
    }
}
