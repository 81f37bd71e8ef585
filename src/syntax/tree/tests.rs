use itertools::Itertools;

use super::{NodeKind, SyntaxNode, SyntaxTree, TokenKind};
use crate::syntax::{Document, Source, parser};

fn parse(text: &str) -> SyntaxTree {
    parser::document(&Source::new("test.md", text), None).0
}

fn joined(tree: &SyntaxTree) -> String {
    tree.tokens().iter().map(|token| token.text()).collect()
}

/// The text of every spec and story that comes with the project.
fn samples() -> Vec<String> {
    let folders = ["specs", "stories"].map(|name| format!("{}/{name}", env!("CARGO_MANIFEST_DIR")));
    let paths = folders
        .iter()
        .flat_map(walkdir::WalkDir::new)
        .map(|entry| entry.unwrap().into_path());
    let files = paths.filter(|path| path.is_file()).sorted();
    files
        .map(|path| std::fs::read_to_string(path).unwrap())
        .collect()
}

/// The children of a node lie within it and in order, and its tokens spell it.
fn check_nesting(node: SyntaxNode<'_>) {
    let span = node.span();
    assert_eq!(
        node.tokens().iter().map(|token| token.text()).join(""),
        span.original_text()
    );
    assert_eq!(node.children().len(), node.child_count());
    let mut at = span.start();
    for child in node.children() {
        let range = child.span().range();
        assert!(
            at <= range.start && range.end <= span.end(),
            "{:?} in {span:?}",
            child.span()
        );
        at = range.end;
        check_nesting(child);
    }
}

#[test]
fn the_tokens_of_every_sample_give_back_its_text() {
    let samples = samples();
    assert!(samples.len() > 5);
    for text in samples {
        for text in [
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            format!("\u{feff}{text}"),
            text,
        ] {
            let tree = parse(&text);
            assert_eq!(joined(&tree), text);
            assert!(tree.diagnostics.is_empty(), "{}", tree.diagnostics);
            assert!(
                tree.tokens()
                    .iter()
                    .all(|token| token.kind != TokenKind::Unread)
            );
            check_nesting(tree.root());
        }
    }
}

#[test]
fn half_typed_text_loses_nothing_and_can_be_lowered() {
    let insertions = [
        "\n",
        "\r\n",
        "\r",
        "\n\u{feff}",
        "\n\u{200b}",
        " ",
        "\t",
        "// é",
        "/* c */",
        "/*",
        "\"",
        "\"\"\"",
        "${",
        "'",
        "`",
        "(",
        ")",
        "{",
        "}",
        "[",
        "]",
        "|",
        "=>",
        "|=>",
        ",",
        ";",
        "=",
        "$if",
        "else",
        "\n$cases\n",
        "\n$epl ",
        "\n```\n",
        "\n---\n",
        "\n# ",
        "\n$wehn ",
    ];
    let samples = samples();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..1500 {
        let lines = random
            .choice(&samples)
            .unwrap()
            .split_inclusive('\n')
            .collect_vec();
        let mut text: String = lines
            .iter()
            .skip(random.usize(..=lines.len()))
            .take(12)
            .copied()
            .collect();
        for _ in 0..random.usize(..5) {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            let end = text.floor_char_boundary(start + random.usize(..3));
            text.replace_range(start..end, random.choice(insertions).unwrap());
        }
        let tree = parse(&text);
        assert_eq!(joined(&tree), text);
        if tree.diagnostics.is_empty() {
            check_nesting(tree.root());
        }
        let document = Document::parse(tree.source(), None);
        assert!(
            tree.diagnostics
                .iter()
                .all(|mistake| document.mistakes.contains(mistake)),
            "{text}"
        );
    }
}

#[test]
fn spellings_and_comments_are_kept() {
    let tree = parse("Prose.\n$val a = b and /* why */ c && 90% || 'x' // end\n");
    let tokens = tree.tokens();
    let of_kind = |kind| {
        tokens
            .iter()
            .filter(|token| token.kind == kind)
            .map(|token| token.text())
            .collect_vec()
    };
    assert_eq!(of_kind(TokenKind::Prose), ["Prose."]);
    assert_eq!(of_kind(TokenKind::Symbol), ["=", "and", "&&", "||"]);
    assert_eq!(of_kind(TokenKind::Literal), ["90%", "'x'"]);
    assert_eq!(of_kind(TokenKind::Comment), ["/* why */", "// end"]);
}

#[test]
fn a_broken_directive_is_an_error_node_with_its_text() {
    let tree = parse("$val a = 1\n$when b.c (x >)\n=> d.e\n$wehn f.g\n$val h = 2\n");
    let items = tree.root().children();
    let kinds = items.iter().map(|item| item.kind()).collect_vec();
    assert_eq!(
        kinds,
        [
            NodeKind::Val,
            NodeKind::Error,
            NodeKind::Error,
            NodeKind::Val
        ]
    );
    assert_eq!(items[1].span().text(), "$when b.c (x >)\n=> d.e");
    assert_eq!(tree.diagnostics.len(), 2);
}

#[test]
fn only_lowering_refuses_a_mistake_of_meaning() {
    let tree = parse("$val a = 1 < b < 3\n");
    assert!(tree.diagnostics.is_empty());
    assert_eq!(
        Document::parse(tree.source(), None).mistakes[0].message,
        "tests cannot be chained"
    );
}
