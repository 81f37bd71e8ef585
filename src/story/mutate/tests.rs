//! Holds mutants that share rounds against mutants that each have their own.

use super::*;
use crate::story::run::{self, Options};
use crate::syntax::{Role, Source};

#[test]
fn a_mutant_comes_out_in_a_round_as_it_does_alone() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut spec = String::from("$when shared.fee (n > 2) => (payload = n * 2)\n");
    let mut stories = Vec::new();
    for own in 0..9 {
        let limit = random.u8(1..9);
        // Dropping a step may keep a story of another rule from loading.
        let other = (own + 1) % 9;
        let more = ["", "=> shared.fee (n)", "=> (payload = n + 1)"][own % 3];
        spec += &format!("$when ask{own} (n > {limit}) => told{own} (n) {more}\n");
        let sent = limit + random.u8(1..3);
        let mut story = format!("$send ask{own} (n = {sent})\n$expect not told{other}\n");
        if random.bool() {
            story += &format!("$expect told{own}\n");
        }
        stories.push(Arc::new(Document::parse(
            &Source::new("a.story", &story),
            Some(Role::Story),
        )));
    }
    let specs = &Engine::builder().spec("a.spec", &spec);
    let unchanged = &specs.clone().build().unwrap();
    let options = Options {
        counts_hits: true,
        ..Options::default()
    };
    let runs = stories
        .iter()
        .map(|story| run::run(unchanged, story, &options))
        .collect_vec();
    assert!(runs.iter().all(|run| run.result.is_passed()));
    let mutator = &Mutator { specs, unchanged };
    let mutants = &mutator.mutants();
    let runner = MutantRunner {
        mutator,
        mutants,
        stories: &stories,
        reach: Reach::new(&runs),
    };
    let shared = rounds(unchanged, mutants, &runs);
    assert!(shared.len() < mutants.len() / 2);
    let alone = (0..mutants.len()).map(|own| vec![own]).collect_vec();
    let expected = runner.run_all(&alone);
    assert!(expected.contains(&Some(true)) && expected.contains(&Some(false)));
    assert_eq!(runner.run_all(&shared), expected);
}
