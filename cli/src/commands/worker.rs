//! `worker`.

use morphgrid_coordinator::{Monitored, serve_probes};
use morphgrid_report::Exit;
use morphgrid_report::text::counted;
use morphgrid_worker::{Agent, Vitals, Wish};

use crate::arguments::Common;
use crate::cluster_flags::Worker;
use crate::failure::Failure;
use crate::protection::Protection;
use crate::signals::Interrupts;
use crate::{client, data};

#[derive(Clone)]
struct Probed(Vitals);

impl Monitored for Probed {
    fn readiness(&self) -> Result<(), &'static str> {
        self.0.readiness()
    }

    fn metrics(&self) -> String {
        self.0.metrics()
    }
}

pub async fn worker(arguments: &Worker, common: &Common) -> Result<Exit, Failure> {
    arguments.logging.start();
    let mut finder = client::finder(common, arguments.worker_token_file.as_deref())?;
    let mut secrets = common.security.secrets();
    secrets.extend(arguments.worker_token_file.iter().chain(&arguments.viewer_token_file).cloned());
    let workshop = arguments.site.workshop(&data::folder(common)?, &secrets, None)?;
    let default_name = || format!("{}-{}", rustix::system::uname().nodename().to_string_lossy(), std::process::id());
    let (name, offers) = (arguments.name.clone().unwrap_or_else(default_name), workshop.resources());
    let memory = bytesize::ByteSize(offers.memory);
    let [cores, gpus] = [(offers.cpus, "core"), (offers.gpus, "GPU")].map(|(count, what)| counted(count.into(), what));
    tracing::info!("worker {name} has {cores}, {memory} of memory and {gpus}");

    let mut interrupts = Interrupts::catch()?;
    workshop.warm_up();
    let (mut agent, wish) = Agent::new(name, &arguments.pool, workshop);
    if let Some(address) = &arguments.http {
        let (listener, guard, address) =
            Protection::listen_for_viewers(address, arguments.viewer_token_file.as_deref(), arguments.insecure).await?;
        tracing::info!("serving HTTP on {address}");
        let probed = Probed(agent.vitals());
        tokio::spawn(async move { serve_probes(probed, listener, &guard).await });
    }
    let wishing = async {
        interrupts.next().await;
        if interrupts.was_terminated() {
            tracing::info!(
                "finishing its tasks before it leaves, for at most {}",
                humantime::format_duration(arguments.drain)
            );
            wish.send_replace(Wish::Drain);
            interrupts.unless(tokio::time::sleep(arguments.drain)).await;
        }
        wish.send_replace(Wish::Quit);
        // It is leaving by itself now, unless a coordinator keeps it waiting.
        interrupts.next().await;
    };
    let followed = tokio::select! {
        biased;
        () = wishing => Ok(()),
        followed = agent.follow(&mut finder) => followed,
    };
    agent.stop().await;
    followed.map_err(|why| Failure::wrong(format!("this worker is refused: {why}")))?;
    Ok(interrupts.exit_of_a_server())
}
