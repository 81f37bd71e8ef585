//! Gives the library's messages the flags that stand for its settings.

use std::sync::LazyLock;

use clap::CommandFactory;

use super::Cli;

/// The settings whose flag is not their own name with dashes.
const RENAMED: &[(&str, &str)] = &[
    ("allows_anyone", "no-auth"),
    ("allows_trace", "allow-trace"),
    ("checks_keys", "split-keys"),
    ("max_time", "timeout"),
    ("origins", "cors"),
    ("properties_file", "kafka-config"),
];

/// The settings that users write in some other way than as a long flag.
const SPELT_OUT: &[(&str, &str)] = &[
    ("input", "-i"),
    ("properties", "-X"),
    ("specs", "-s"),
    ("token", "VERDICT_TOKEN"),
];

/// The long flags of the command that is running. Only a message needs them, so they are found late.
static FLAGS: LazyLock<Vec<String>> = LazyLock::new(|| long_flags().unwrap_or_default());

/// The flag for a setting, if the command that is running has it.
pub fn flag_of(setting: &str) -> Option<String> {
    if let Some((_, spelling)) = SPELT_OUT.iter().find(|(own, _)| *own == setting) {
        return Some(spelling.to_string());
    }
    let renamed = RENAMED.iter().find(|(own, _)| *own == setting);
    let flag = renamed.map_or_else(|| setting.replace('_', "-"), |(_, flag)| flag.to_string());
    if FLAGS.contains(&flag) {
        Some(format!("--{flag}"))
    } else {
        None
    }
}

fn long_flags() -> Option<Vec<String>> {
    let mut cli = Cli::command();
    let running = cli.try_get_matches_from_mut(std::env::args_os()).ok()?;
    cli.build();
    let command = cli.find_subcommand(running.subcommand_name()?)?;
    Some(
        command
            .get_arguments()
            .filter_map(|argument| argument.get_long())
            .map(String::from)
            .collect(),
    )
}
