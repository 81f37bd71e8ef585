//! The flags of every command that runs specs.

use super::context_args::ContextArgs;
use crate::EngineBuilder;
use crate::limits::{MESSAGE_DEPTH, MESSAGES_PER_SEND};
use clap::Args;

#[derive(Args)]
#[command(next_help_heading = "Engine")]
pub struct EngineArgs {
    /// Let snakk.json and snakk.text call this host, or host:port; repeatable
    #[arg(long, value_name = "HOST")]
    allow_net: Vec<String>,

    #[command(flatten)]
    context: ContextArgs,

    /// How deeply messages may nest
    #[arg(long, value_name = "N", default_value_t = MESSAGE_DEPTH)]
    max_depth: usize,

    /// How many messages may follow from one send
    #[arg(long, value_name = "N", default_value_t = MESSAGES_PER_SEND)]
    max_messages: usize,
}

impl EngineArgs {
    pub fn builder(&self) -> EngineBuilder {
        let builder = self
            .context
            .builder()
            .max_depth(self.max_depth)
            .max_messages(self.max_messages);
        self.allow_net
            .iter()
            .fold(builder, |builder, host| builder.allow_net(host))
    }
}
