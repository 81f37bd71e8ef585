//! The arguments that give a record command its rule and its inputs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::context_args::ContextArgs;
use crate::{Diagnostic, Diagnostics, Scope, Source, printable, read_specs};
use clap::{Args, ValueHint};
use itertools::Itertools;

// No doc comments on these, since clap would take them for the command's own.
#[derive(Args)]
pub struct RuleArgs {
    /// The rule or expression; left out with -f
    #[arg(index = 1, value_name = "RULE", required_unless_present = "rule_file")]
    rule: Option<PathBuf>,

    /// The files and folders to read; none, or `-`, is stdin
    #[arg(index = 2, value_name = "FILE", value_hint = ValueHint::AnyPath)]
    files: Vec<PathBuf>,

    /// Read the rule from a file
    #[arg(short = 'f', long = "file", value_name = "FILE", help_heading = "Rule")]
    rule_file: Option<PathBuf>,
}

impl RuleArgs {
    pub fn source(&self) -> Result<Arc<Source>, Diagnostics> {
        match (
            &self.rule_file,
            self.rule.as_ref().and_then(|rule| rule.to_str()),
        ) {
            (Some(path), _) => Source::read(path),
            (None, Some(text))
                if self.files.is_empty()
                    && text.contains(['.', '/'])
                    && Path::new(text).is_file() =>
            {
                let mistake = Diagnostic::unplaced(format!(
                    "`{}` is a file, and the rule comes first",
                    printable(text)
                ));
                Err(mistake
                    .help("`-f` reads a rule from a file; a rule that is spelt like one goes in parentheses")
                    .into())
            }
            (None, Some(text)) => Ok(Source::argument("rule", text)),
            (None, None) => Err(Diagnostic::unplaced("the rule is not UTF-8").into()),
        }
    }

    /// With -f, the first argument is one of them too.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let first = if self.rule_file.is_some() {
            self.rule.as_ref()
        } else {
            None
        };
        first.into_iter().chain(&self.files)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Rule")]
pub struct ScopeArgs {
    /// A spec, or a folder of them, for its functions, tables and constants; repeatable
    #[arg(short, long = "spec", value_name = "SPEC")]
    pub specs: Vec<PathBuf>,

    #[command(flatten)]
    pub context: ContextArgs,
}

impl ScopeArgs {
    pub fn scope(&self) -> Result<Scope, Diagnostics> {
        let mut scope = self.context.scope();
        scope.import(
            &self
                .specs
                .iter()
                .unique()
                .map(read_specs)
                .flatten_ok()
                .try_collect::<_, Vec<_>, _>()?,
        )?;
        Ok(scope)
    }
}
