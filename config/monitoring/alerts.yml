groups:
  - name: holdfast
    rules:
      - alert: HoldfastDown
        expr: up{job="holdfast"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The gateway does not answer scrapes."
          description: "Run `holdfast doctor` and `holdfast logs`. A wrong token in the scrape config looks the same."

      # The window keeps it firing while the gateway is down between two boots.
      - alert: HoldfastCrashLoop
        expr: max_over_time(holdfast_breaker_open[2m]) == 1
        labels: {severity: critical}
        annotations:
          summary: "The gateway crashed three times within five minutes."
          description: "Channels are held back. `holdfast recovery` shows what was running at each crash."

      - alert: HoldfastStorageFault
        expr: holdfast_storage_fault == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "The gateway cannot write to its database, and refuses every message."
          description: "Free or repair the disk. The gateway then carries on by itself."

      - alert: HoldfastDiskLow
        expr: holdfast_disk_free_bytes < 1024 ^ 3
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Less than 1 GiB is free for the state folder."
          description: "Free some space before the disk is full."

      # Most decisions come before a boot's first scrape, where increase() can miss them.
      - alert: HoldfastWorkNotRecovered
        expr: >-
          increase(openclaw_session_recovery_total{action=~"failed_closed|finalized|wedged|lost"}[15m]) > 0
          or (openclaw_session_recovery_total{action=~"failed_closed|finalized|wedged|lost"} > 0
              and ignoring (action) time() - holdfast_boot_time_seconds < 900)
        labels: {severity: warning}
        annotations:
          summary: "Interrupted work was given up ({{ $labels.action }})."
          description: "Its sender was told. `holdfast recovery` gives the reason."

      - alert: HoldfastTurnsFailing
        expr: >-
          sum without (outcome) (rate(holdfast_turns_total{outcome=~"failed|timed_out"}[10m]))
          > 0.25 * sum without (outcome) (rate(holdfast_turns_total[10m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "More than a quarter of the turns fail."
          description: "`holdfast doctor` tests each model, and `holdfast trace` shows the latest turns."

      - alert: HoldfastActorsDying
        expr: increase(holdfast_actor_restarts_total[10m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "Actors of the kind {{ $labels.kind }} keep dying."
          description: "`holdfast logs --subsystem supervisor` gives the cause."

      - alert: HoldfastSlowCommits
        expr: histogram_quantile(0.9, rate(holdfast_journal_commit_seconds_bucket[10m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A tenth of the commits take more than a second."
          description: "Every turn waits for the state folder's disk. Look for what else uses it."

      - alert: HoldfastChannelDown
        expr: holdfast_channel_connected == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The channel {{ $labels.channel }} receives nothing."
          description: "`holdfast channels status` gives its last error."

      - alert: HoldfastOutboxStuck
        expr: holdfast_outbox_oldest_seconds > 900
        labels: {severity: warning}
        annotations:
          summary: "A reply has waited for more than 15 minutes."
          description: "`holdfast outbox list` says why."

      - alert: HoldfastRepliesUndelivered
        expr: holdfast_outbox_deliveries{stage=~"failed|unknown"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Some replies ended as {{ $labels.stage }}."
          description: "See `holdfast outbox list`, then retry or drop each."

      - alert: HoldfastJobsFailing
        expr: holdfast_jobs_failing > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The last run of a scheduled job failed."
          description: "Find it with `holdfast cron list`."
