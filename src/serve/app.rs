//! What all requests share, and the two ways in which they leave the async threads.

use std::sync::mpsc::Sender;
use std::sync::{Arc, PoisonError, RwLock};

use axum::http::StatusCode;
use tokio::sync::oneshot;

use super::Service;
use super::body::MemoryBudget;
use super::messages::{self, Endpoint};
use super::monitor::Monitor;
use super::reply::{HttpError, HttpResult};
use super::request::ApiRequest;
use super::workers::Workers;
use super::writer::{StateWriter, WriterCommand};
use crate::engine::Engine;

pub(super) struct App {
    pub service: Arc<Service>,
    pub monitor: Arc<Monitor>,
    pub budget: MemoryBudget,
    pub workers: Workers,
    /// The engine as of the writer's last commit.
    pub engine: Arc<RwLock<Arc<Engine>>>,
    pub writer: Sender<WriterCommand>,
}

impl App {
    /// Runs a request's message on a worker. The reply waits until the message's outputs are on the disk.
    pub async fn send(self: Arc<Self>, endpoint: Endpoint, request: ApiRequest) -> HttpResult {
        let app = self.clone();
        let engine = self
            .engine
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        let sent = self
            .workers
            .run(move || messages::send(&app, &engine, endpoint, &request))
            .await;
        let (response, actions) = sent.ok_or_else(|| {
            HttpError::new(StatusCode::INTERNAL_SERVER_ERROR, "the flow panicked")
        })??;
        if actions.is_empty() {
            return Ok(response);
        }
        self.in_writer(move |writer| {
            writer.check_backlog()?;
            writer.queue(actions);
            Ok(response)
        })
        .await
    }

    /// Runs `work` on the writer's thread. The result comes once what the work changed is on the disk.
    pub async fn in_writer(
        &self,
        work: impl FnOnce(&mut StateWriter) -> HttpResult + Send + 'static,
    ) -> HttpResult {
        let (caller, result) = oneshot::channel();
        _ = self
            .writer
            .send(WriterCommand::Work(Box::new(work), caller));
        result
            .await
            .map_err(|_| HttpError::unavailable("the service is stopping"))?
    }
}
