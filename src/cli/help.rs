//! The top-level help, which lists the commands by job. clap itself has one heading for all of them.

use clap::Command;

const GROUPS: &[(&str, &[&str])] = &[
    ("Write and test rules", &["init", "run", "test", "fmt"]),
    ("Prove and audit", &["check", "compare", "audit"]),
    (
        "Query logs and data",
        &["filter", "stats", "get", "eval", "split", "schema", "diff"],
    ),
    ("Follow events", &["match", "stream", "serve"]),
    ("Editor and shell", &["lsp", "completions", "man", "help"]),
];

/// clap adds the command `help` only as it parses, so its text cannot be looked up.
const ABOUT_HELP: &str = "Print this help, or that of one command";

/// Lists the commands under their groups. It reads only their names and summaries, so none of their arguments is built.
pub fn with_groups(root: Command) -> Command {
    let header = root.get_styles().get_header();
    let literal = root.get_styles().get_literal();
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (heading, names) in GROUPS {
        template += &format!("\n{header}{heading}:{header:#}\n");
        for name in *names {
            let about = root.find_subcommand(name).and_then(Command::get_about);
            let about = about.map_or(ABOUT_HELP.into(), ToString::to_string);
            template += &format!("  {literal}{name:11}{literal:#}  {about}\n");
        }
    }
    template += &format!("\n{header}Options:{header:#}\n{{options}}{{after-help}}");
    root.help_template(template)
}
