# verdict is built from its source. Set the repository variable VERDICT_GIT to the git URL that you
# got it from, or to that of your own copy. VERDICT_TAG may name a tag or a branch there.
name: verdict

on: [push, pull_request]

permissions:
  contents: read

jobs:
  rules:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5

      - name: Fetch verdict
        id: source
        env:
          VERDICT_GIT: ${{ vars.VERDICT_GIT }}
          VERDICT_TAG: ${{ vars.VERDICT_TAG }}
        run: |
          if [ -z "$VERDICT_GIT" ]; then
            echo "::error::Set the repository variable VERDICT_GIT to the git URL of verdict's source."
            exit 1
          fi
          git clone --quiet --depth 1 ${VERDICT_TAG:+--branch "$VERDICT_TAG"} -- "$VERDICT_GIT" "$RUNNER_TEMP/verdict"
          echo "commit=$(git -C "$RUNNER_TEMP/verdict" rev-parse HEAD)" >> "$GITHUB_OUTPUT"

      - uses: actions/cache@v4
        id: built
        with:
          path: ~/.cargo/bin/verdict
          key: verdict-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.commit }}

      - name: Build verdict
        if: steps.built.outputs.cache-hit != 'true'
        run: |
          rustup toolchain install stable --profile minimal
          cargo +stable install --locked --path "$RUNNER_TEMP/verdict"

      - run: verdict fmt --check
      - run: verdict check --format github
      - run: verdict test --strict --fail-under 100 --mutate --format github
