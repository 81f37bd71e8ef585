//! Sends, their checks, and traces that fold.

use maud::{Markup, PreEscaped, html};

use super::{Page, mark};
use crate::engine::{Trace, TraceKind, TraceLine};
use crate::report::tree::{disposition, place};
use crate::story::{Check, Scene, Status};

/// Deeper lines stay at this depth, since browsers limit how far elements nest.
const DEEPEST: usize = 100;

impl Page<'_> {
    pub(super) fn failure(&self, scene: &Scene) -> Markup {
        html! {
            details.card open {
                summary {
                    (mark(false))
                    span.name { (scene.heading.as_ref().unwrap_or(&scene.text)) }
                    span.aside { (scene.span.to_string()) }
                }
                div.body {
                    @if let Some(row) = &scene.row { p.row { (row) } }
                    (self.scene(scene))
                }
            }
        }
    }

    pub(super) fn scenes(&self, scenes: &[Scene]) -> Markup {
        html! {
            @for under_heading in scenes.chunk_by(|a, b| a.heading == b.heading) {
                @if let Some(heading) = &under_heading[0].heading { h3 { (heading) } }
                @for scene in under_heading {
                    details.scene {
                        summary { (mark(!scene.is_failed())) code { (scene.row.as_ref().unwrap_or(&scene.text)) } }
                        div.body { (self.scene(scene)) }
                    }
                }
            }
        }
    }

    fn scene(&self, scene: &Scene) -> Markup {
        html! {
            div.checks { @for check in &scene.checks { (self.check(check)) } }
            div.trace { @if scene.trace.lines.is_empty() { div { (scene.text) } } @else { (self.trace(&scene.trace)) } }
        }
    }

    fn check(&self, check: &Check) -> Markup {
        html! {
            div {
                @match check.status {
                    Status::Passed => { (mark(true)) (check.text) @if let Some(proof) = check.proof { span.aside { (proof) } } }
                    Status::Failed => { (mark(false)) b.failed { (check.text) } (self.specs.link(&check.span)) }
                    Status::Skipped => { span.mark { "–" } (check.text) span.aside { "skipped" } }
                }
                @for reason in &check.reasons { div.reason { (reason) } }
            }
        }
    }

    /// The lines are flat and may be very deep, so the elements are opened and closed by hand.
    fn trace(&self, trace: &Trace) -> Markup {
        let depths = || trace.lines.iter().map(|line| line.depth.min(DEEPEST));
        html! {
            @for (line, (depth, next)) in trace.lines.iter().zip(depths().zip(depths().skip(1).chain([0]))) {
                @if next > depth {
                    (PreEscaped("<details open>")) summary { (self.line(line)) }
                } @else {
                    div { (self.line(line)) } (PreEscaped("</details>".repeat(depth - next)))
                }
            }
        }
    }

    fn line(&self, line: &TraceLine) -> Markup {
        let class = match line.kind {
            TraceKind::Message | TraceKind::Executed => "message",
            TraceKind::Output => "output",
            TraceKind::Unmatched | TraceKind::Catch => "doubt",
            TraceKind::Rule | TraceKind::Row => "rule",
            TraceKind::Mock => "mock",
            TraceKind::Error => "failed",
            TraceKind::Assignment | TraceKind::Note => "value",
            TraceKind::Guard | TraceKind::Parallel | TraceKind::Folded => "faint",
        };
        html! {
            span.(class) { (line.text) }
            @if let Some(span) = place(line) { (self.specs.link(span)) }
            @for remark in disposition(line).into_iter().chain(line.remark.as_deref()) { span.aside { (remark) } }
        }
    }
}
