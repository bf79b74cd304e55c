//! What a campaign learns of a variant by building it once.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use flatsat_bench::Plan;
use flatsat_kernel::Speed;
use flatsat_properties::{Judge, Property};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct Survey {
    /// The name, description and required probability of each.
    pub properties: Vec<(String, String, Option<f64>)>,
    /// A model that stands for real hardware.
    pub real_unit: Option<String>,
    /// Whether some model may end the run.
    pub stops: bool,
    pub files: BTreeMap<String, String>,
    pub paths: BTreeSet<PathBuf>,
}

impl Survey {
    pub fn of(mut plan: Plan) -> Result<Self, String> {
        let marked = plan.models.iter().find(|model| model.real).map(|model| model.name.clone());
        if marked.is_some() {
            plan.speed = Speed::Factor(1.0);
        }
        let bench = plan.build_local().map_err(|error| error.to_string())?;
        let shop = bench.kernel.shop();
        let reaching = shop.iter().find(|model| model.reaches_hardware).map(|model| model.name.clone());
        let properties = bench.kernel.overseer::<Judge>().map_or(&[][..], Judge::properties);
        let describe =
            |property: &Property| (property.name.clone(), property.to_string(), property.probability);
        Ok(Self {
            properties: properties.iter().map(describe).collect(),
            real_unit: marked.or(reaching),
            stops: shop.iter().any(|model| model.stops),
            files: bench.files,
            paths: bench.paths,
        })
    }
}
