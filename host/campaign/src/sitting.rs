//! Takes a campaign from its journal to its report, or as far as it gets.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use flatsat_kernel::Interruption;

use crate::crew::{Crew, Hire, Staffing, Trouble};
use crate::journal::Journal;
use crate::results::Results;
use crate::workers::{Cluster, Isolated};
use crate::{Campaign, Error, InProcess, Standing, evidence, report};

const LOCAL_BATCH: Duration = Duration::from_millis(5);
const CLUSTER_BATCH: Duration = Duration::from_secs(1);

pub struct Sitting {
    /// Not complete if the sitting was interrupted or has failed.
    pub results: Results,
    pub failure: Option<String>,
    pub warnings: Vec<String>,
}

impl Campaign {
    /// Threads of this process, which start worker processes if the bench loads code.
    pub fn on_this_machine(&self, jobs: usize, interruption: &Interruption) -> Staffing {
        let (job, registry, interruption) = (self.job.clone(), self.registry.clone(), interruption.clone());
        let hire: Hire = match self.loads_code {
            true => Arc::new(move || Ok(Box::new(Isolated::new(&job, &interruption)))),
            false => Arc::new(move || Ok(Box::new(InProcess::new(&job, &registry)))),
        };
        Staffing { jobs, hire, batch_time: LOCAL_BATCH, is_real: false }
    }

    pub fn on_cluster(&self, address: &str, interruption: &Interruption) -> Result<Staffing, Error> {
        let cluster = Cluster::connect(address, &self.job, self.paths.clone(), interruption)?;
        let jobs = cluster.jobs();
        let hire: Hire = Arc::new(move || Ok(Box::new(cluster.clone())));
        Ok(Staffing { jobs, hire, batch_time: CLUSTER_BATCH, is_real: false })
    }

    /// Begins the campaign in `folder`, or resumes it there, and writes its report. `watch` is called
    /// before the first new run, and then at least 20 times a second.
    pub fn conduct(
        &self,
        folder: &Path,
        staffing: &Staffing,
        interruption: &Interruption,
        watch: &mut dyn FnMut(&Standing),
    ) -> Result<Sitting, Error> {
        let (mut journal, mut standing) = (Journal::open(folder, &self.identity)?, Standing::new(self));
        while let Some(batch) = journal.recall()? {
            if !standing.take(&batch) {
                return Err(journal.refuse("the journal is damaged: these are not the runs that come next"));
            }
        }
        watch(&standing);
        let mut crew = None;
        let mut run_on = || {
            let mut ordered = None;
            while let Some((variant, runs)) = standing.wanted().filter(|_| !interruption.is_requested()) {
                let crew = match &mut crew {
                    Some(crew) => crew,
                    none => none.insert(Crew::hire(staffing, self.job.run_limit)?),
                };
                if ordered.replace(variant) != Some(variant) {
                    crew.order(variant, runs);
                }
                if let Some(batch) = crew.next().map_err(|trouble| self.explain(trouble))? {
                    if !standing.take(&batch) {
                        return Err("a run was judged on other properties than the campaign's".into());
                    }
                    journal.append(batch).map_err(|error| error.to_string())?;
                }
                watch(&standing);
            }
            Ok(())
        };
        // Executors give up when they are interrupted, which is no failure.
        let failure = run_on().err().filter(|_| !interruption.is_requested());
        let mut results = standing.results();
        drop(crew);
        let wants_evidence = results.complete && results.replayable;
        let warnings =
            if wants_evidence { evidence::add(self, &mut results, interruption) } else { Vec::new() };
        report::write(&results, folder).map_err(|error| {
            Error::Failed(format!("cannot write the report in {}: {error}", folder.display()))
        })?;
        Ok(Sitting { results, failure, warnings })
    }

    fn explain(&self, trouble: Trouble) -> String {
        match trouble {
            Trouble::Failed(cause) => cause,
            Trouble::Stuck { variant, run } => format!(
                "run {run}, with the seed {}, has not ended after {:?} of wall time; raise campaign.run_limit if \
                 it is only slow, or watch it with\n  {}",
                self.job.seed_of(run),
                self.job.run_limit,
                self.replay(variant, run).unwrap_or_default()
            ),
        }
    }
}
