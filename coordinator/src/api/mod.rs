//! The gRPC and HTTP services, and who may use them.

mod clients;
mod dashboard;
mod guard;
mod http;
mod listener;
mod monitoring;
mod relay;
mod workers;

use std::pin::Pin;

use morphgrid_proto::link::Pings;
use morphgrid_proto::v1::cluster_service_server::ClusterServiceServer;
use morphgrid_proto::v1::coordinator_service_server::{self, CoordinatorServiceServer};
use morphgrid_proto::worker::v1::dispatch_service_server::DispatchServiceServer;
use morphgrid_proto::{MAX_MESSAGE_BYTES, v1};
use tokio_stream::Stream;
use tonic::service::Routes;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::server::{Router, Server};
use tonic::{Response, Status};
use tonic_health::ServingStatus;

pub use dashboard::Dashboard;
pub use guard::{Guard, Rights};
pub use http::{Monitored, serve_probes};
pub use listener::{Listener, ServerTls};

use crate::Coordinator;
use crate::node::Role;

type Reply<T> = Result<Response<T>, Status>;
type Replies<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

/// Room for a submission with the most files.
const MAX_REQUEST_BYTES: usize = 128 << 20;

impl Coordinator {
    fn services(&self, guard: &Guard) -> Routes {
        let clients = CoordinatorServiceServer::new(self.clone()).max_decoding_message_size(MAX_REQUEST_BYTES);
        let workers = DispatchServiceServer::new(self.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES);
        Routes::new(InterceptedService::new(clients, guard.requiring(Rights::Client)))
            .add_service(InterceptedService::new(workers, guard.requiring(Rights::Worker)))
            .add_service(InterceptedService::new(
                ClusterServiceServer::new(self.clone()),
                guard.requiring(Rights::Worker),
            ))
    }

    /// For connections within this process. It sends no pings, which would take Ctrl-Z for a lost peer.
    pub fn embedded_grpc(&self) -> Router {
        Server::builder().add_routes(self.services(&Guard::default()))
    }

    pub async fn serve_grpc(&self, listener: Listener, guard: &Guard) -> anyhow::Result<()> {
        let (reporter, health) = tonic_health::server::health_reporter();
        let reporting = async {
            let mut roles = self.0.subscribe();
            loop {
                let is_leading = matches!(*roles.borrow_and_update(), Role::Leading(_));
                let status = if is_leading { ServingStatus::Serving } else { ServingStatus::NotServing };
                reporter.set_service_status(coordinator_service_server::SERVICE_NAME, status).await;
                roles.changed().await?;
            }
        };
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(v1::DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let routes = self
            .services(guard)
            .add_service(health)
            .add_service(InterceptedService::new(reflection().build_v1()?, guard.requiring(Rights::Worker)))
            .add_service(InterceptedService::new(reflection().build_v1alpha()?, guard.requiring(Rights::Worker)));
        let mut server = Server::builder()
            .http2_keepalive_interval(Some(Pings::PATIENT.interval))
            .http2_keepalive_timeout(Some(Pings::PATIENT.timeout));
        tokio::select! {
            biased;
            ended = reporting => ended,
            ended = server.add_routes(routes).serve_with_incoming(listener.connections()) => Ok(ended?),
        }
    }
}
