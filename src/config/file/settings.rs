//! The keys that are also flags.
//!
//! Each struct of settings reads its own keys from the whole table. serde's `flatten` would do
//! the same, but it loses the line of a mistake.

use std::path::Path;

use clap::{Args, ValueHint};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IntoDeserializer;
use toml::de::{DeTable, DeValue};

use super::error::{Cause, Mistake};
use crate::config::check::TargetError;
use crate::config::{MeasureSettings, expand_noting};
use crate::rules::host::verdicts::check_hosts;
use crate::rules::{Selection, check_selection};
use crate::runner::{ConnectSettings, Target};
use crate::setting::Merge;

pub(super) type Table<'a> = toml::Spanned<DeTable<'a>>;

#[derive(Args, JsonSchema)]
pub(super) struct Settings {
    #[command(flatten)]
    #[schemars(flatten)]
    connect: ConnectSettings,
    #[command(flatten)]
    #[schemars(flatten)]
    measure: MeasureSettings,
}

impl Settings {
    pub(super) fn read(table: &Table) -> Result<Self, Mistake> {
        let measure = MeasureSettings {
            calls: read(table)?,
            selection: read(table)?,
            audit: read(table)?,
            testing: read(table)?,
            budgets: read(table)?,
        };
        Ok(Self { connect: read(table)?, measure })
    }
}

pub(super) fn read<'a, T: Deserialize<'a>>(table: &Table<'a>) -> Result<T, Mistake> {
    Ok(T::deserialize(table.clone().into_deserializer())?)
}

/// Merges the table's settings into the target's. A path may hold variables, and is relative to `folder`.
pub(super) fn apply(table: &Table, folder: &Path, target: &mut Target) -> Result<(), Mistake> {
    let flags = Settings::augment_args(clap::Command::default());
    let paths = flags.get_arguments().filter(|flag| flag.get_value_hint() == ValueHint::AnyPath);
    let paths: Vec<_> = paths.map(|flag| flag.get_id().as_str().replace('_', "-")).collect();
    let mut table = table.clone();
    for (key, value) in table.get_mut().iter_mut() {
        change_strings(value, &mut |text| match key.get_ref().as_ref() {
            "only" | "skip" => {
                check_selection(&Selection { only: None, skip: vec![text.into()] })
                    .map_err(TargetError::from)?;
                Ok(text.into())
            }
            "hosts" => {
                check_hosts(&[text.into()]).map_err(TargetError::from)?;
                Ok(text.into())
            }
            key if paths.iter().any(|it| it == key) => {
                let relative = expand_noting("", text, &mut target.references)?;
                let path = folder.join(&relative).to_string_lossy().into_owned();
                target.references.carry(("", &relative), ("", &path));
                Ok(path)
            }
            _ => Ok(text.into()),
        })?;
    }
    let Settings { connect, measure } = Settings::read(&table)?;
    target.connect.merge(connect);
    measure.apply(target);
    Ok(())
}

/// Passes a string, or each string of a list, through `change`.
fn change_strings(
    value: &mut toml::Spanned<DeValue>,
    change: &mut impl FnMut(&str) -> Result<String, Cause>,
) -> Result<(), Mistake> {
    let span = Some(value.span());
    match value.get_mut() {
        DeValue::String(text) => {
            *text = change(text).map_err(|cause| Mistake { span, cause })?.into()
        }
        DeValue::Array(items) => items.iter_mut().try_for_each(|it| change_strings(it, change))?,
        _ => {}
    }
    Ok(())
}
