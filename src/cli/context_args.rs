//! The flags that give rules and specs what lies outside them: arguments, the time and files.

use std::path::PathBuf;

use clap::{Args, ValueHint};

use super::now_arg::NowArg;
use crate::{Engine, EngineBuilder, Scope};

#[derive(Args)]
pub struct ContextArgs {
    /// Bind $NAME to untyped text; repeatable
    #[arg(long = "arg", value_name = "NAME=VALUE", value_parser = binding)]
    bindings: Vec<(String, String)>,

    #[command(flatten)]
    now: NowArg,

    /// Let load(), $use, $feed, $given and $cases read below this folder too; repeatable
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, value_parser = folder)]
    allow_read: Vec<PathBuf>,
}

impl ContextArgs {
    pub fn builder(&self) -> EngineBuilder {
        let mut builder = Engine::builder();
        for (name, text) in &self.bindings {
            builder = builder.bind(name, text);
        }
        if let Some(now) = self.now.0 {
            builder = builder.fix_clock(now);
        }
        self.allow_read
            .iter()
            .fold(builder, EngineBuilder::allow_read)
    }

    pub fn scope(&self) -> Scope {
        self.builder().settings.scope()
    }
}

fn binding(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .filter(|(name, _)| !name.is_empty())
        .ok_or("write it as NAME=VALUE")?;
    Ok((name.trim_start_matches('$').into(), value.into()))
}

fn folder(text: &str) -> Result<PathBuf, &'static str> {
    let path = PathBuf::from(text);
    if path.is_dir() {
        Ok(path)
    } else {
        Err("there is no such folder")
    }
}
