//! The references within an object model, and those of the model mapping into it.

use foldhash::{HashMap, HashSet};

use super::classes::lineage;
use super::{BOOLEAN, Class, Form, ObjectModel, TEXT};
use crate::bom::Mapping;

impl ObjectModel {
    pub(crate) fn check(&self, entities: &[Mapping], events: &[Mapping]) -> Result<(), String> {
        self.check_types()?;
        check_mappings(&self.objects, entities)?;
        check_mappings(&self.interactions, events)
    }

    pub(super) fn check_types(&self) -> Result<(), String> {
        let defined: HashSet<&str> =
            self.data_types.iter().map(|it| &*it.name).chain([TEXT, BOOLEAN]).collect();
        let members = self.objects.iter().chain(&self.interactions).flat_map(|class| &class.members);
        let elements = self.data_types.iter().filter_map(|it| match &it.form {
            Form::Array { element } => Some((&it.name, element)),
            _ => None,
        });
        let missing = members
            .map(|it| (&it.name, &it.data_type))
            .chain(elements)
            .find(|(_, it)| !defined.contains(&***it));
        missing.map_or(Ok(()), |(user, name)| Err(format!("`{user}` names `{name}`, which is no data type")))
    }
}

fn check_mappings(classes: &[Class], mappings: &[Mapping]) -> Result<(), String> {
    let places: HashMap<&str, usize> =
        classes.iter().enumerate().map(|(place, it)| (&*it.name, place)).collect();
    let members = classes
        .iter()
        .enumerate()
        .flat_map(|(place, class)| class.members.iter().map(move |it| (place, &*it.name)));
    let members: HashSet<_> = members.collect();
    for Mapping { name, class: path, members: mapped, .. } in mappings {
        let steps = path.rsplit('.').take(path.matches('.').count());
        let is_whole =
            |&class: &usize| lineage(classes, class).map(|it| &*classes[it].name).eq(steps.clone());
        let class = steps.clone().next().and_then(|last| places.get(last)).copied().filter(is_whole);
        let class = class.ok_or_else(|| format!("`{name}` is mapped to `{path}`, which is no class"))?;
        for (_, member) in mapped {
            if !lineage(classes, class).any(|it| members.contains(&(it, member))) {
                return Err(format!("`{name}` is mapped to `{member}`, which `{path}` does not have"));
            }
        }
    }
    Ok(())
}
