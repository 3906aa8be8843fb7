# Save as .github/workflows/profile.yml. Runs on main store the baseline; pull requests are compared with it.
name: Profile

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * 1,4" # GitHub drops a cache that nobody has used for a week.

permissions:
  contents: read
  pull-requests: write

# One run at a time for each pull request, so that an old report never overwrites a newer one.
concurrency:
  group: profile-${{ github.ref }}
  cancel-in-progress: true

jobs:
  profile:
    runs-on: [self-hosted, linux] # A runner with a GPU, nsys and Python 3.11 or newer.
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      # The spread between recordings tells noise from a change.
      - name: Record three times
        run: |
          python3 -m venv "$RUNNER_TEMP/recorder"
          "$RUNNER_TEMP/recorder/bin/pip" install --quiet git+https://github.com/OWNER/advisor.git
          "$RUNNER_TEMP/recorder/bin/advisor" record --repeat 3 -o profile -- python train.py

      - name: Fetch the baseline of the base commit, or else the newest
        if: github.event_name == 'pull_request'
        uses: actions/cache/restore@v5
        with:
          path: baseline
          key: advisor-baseline-${{ github.event.pull_request.base.sha }}
          restore-keys: advisor-baseline-

      - id: advisor
        uses: OWNER/advisor@main
        with:
          report: profile
          baseline: ${{ github.event_name == 'pull_request' && 'baseline' || '' }}
          # No gate until main has stored a baseline.
          fail-above: ${{ hashFiles('baseline/*.json') && '5' || '' }}

      # Many small losses each pass against the run before. Commit a runs folder as profiles/release to catch their sum.
      - name: Compare with the long-lived baseline
        if: github.event_name == 'schedule' && hashFiles('profiles/release/*.json')
        uses: OWNER/advisor@main
        with:
          report: profile
          baseline: profiles/release
          fail-above: 10
          key: drift

      - name: Make this run the baseline
        if: ${{ !cancelled() && github.event_name != 'pull_request' && steps.advisor.outcome == 'success' }}
        run: cp -r "$FOLDER/runs" baseline
        env:
          FOLDER: ${{ steps.advisor.outputs.folder }}

      - name: Store the baseline
        if: ${{ !cancelled() && github.event_name != 'pull_request' && steps.advisor.outcome == 'success' }}
        uses: actions/cache/save@v5
        with:
          path: baseline
          key: advisor-baseline-${{ github.sha }}-${{ github.run_id }}
