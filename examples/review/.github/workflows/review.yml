name: Review

on: pull_request

permissions:
  contents: read

jobs:
  review:
    # Pull requests from forks get no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          # A review needs the merge-base.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      # This expects unison-build among your devDependencies.
      - run: npm ci
      - run: npm install --global @anthropic-ai/claude-code
      - uses: actions/cache/restore@v4
        with:
          path: ${{ runner.temp }}/unison
          key: unison-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: unison-
      - run: npx --no -- unison build review --switch reviewer:claude --report github
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          UNISON_CACHE_DIR: ${{ runner.temp }}/unison
      # A rejection is paid for too, so it is saved as well.
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: ${{ runner.temp }}/unison
          key: unison-${{ github.run_id }}-${{ github.run_attempt }}
