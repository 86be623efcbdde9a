# Alert rules for Prometheus. Add this file to `rule_files`, and scrape the daemon under the job name `cprec`:
#
#   scrape_configs:
#     - job_name: cprec
#       honor_labels: true    # so that a `cluster` label of the target's does not replace the recorder's
#       static_configs: [{targets: ["127.0.0.1:9753"]}]
groups:
  - name: cprec
    rules:
      # By the finding's own age, so that a restart of Prometheus does not start the hour again.
      - alert: CprecSustainedDrift
        expr: |
          time() - min without (kind, severity) (
            cprec_oldest_finding_timestamp_seconds{kind!="blind", severity=~"critical|high|medium"}
          ) > 3600
        keep_firing_for: 5m  # through a restart of the daemon
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }} has had a finding of medium or above for over an hour."
          description: "Run `cprec findings {{ $labels.cluster }}`, and fix or waive it."

      # The daemon says when a snapshot is missed, so this suits any interval or cron.
      - alert: CprecRecorderStale
        expr: time() > cprec_snapshot_overdue_timestamp_seconds
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Snapshots of {{ $labels.cluster }} have stopped."
          description: "Its findings are out of date. See `journalctl -u cprec`."

      - alert: CprecRecorderUnhealthy
        expr: cprec_healthy == 0
        for: 3m  # a step of the clock is reported for five
        labels: {severity: critical}
        annotations:
          summary: "The recorder on {{ $labels.instance }} is unhealthy."
          description: "`systemctl status cprec` and /healthz say why."

      # By the share of scrapes, so that a daemon which keeps crashing counts too.
      - alert: CprecRecorderAbsent
        expr: avg_over_time(up{job="cprec"}[10m]) < 0.5 or absent_over_time(up{job="cprec"}[5m])
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The recorder does not answer, so no other alert of it can fire."
          description: "See `systemctl status cprec`, and the scrape job `cprec`."

      # Each start begins healthy, so a daemon that dies every few minutes can leave a cluster unrecorded in silence.
      - alert: CprecRecorderRestarting
        expr: changes(process_start_time_seconds{job="cprec"}[30m]) > 2
        labels: {severity: critical}
        annotations:
          summary: "The recorder on {{ $labels.instance }} keeps restarting."
          description: "`journalctl -u cprec` says why it ends."

      - alert: CprecBlind
        expr: time() - min without (kind, severity) (cprec_oldest_finding_timestamp_seconds{kind="blind"}) > 3600
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A source of {{ $labels.cluster }} has been unreadable for over an hour."
          description: "Changes there go unseen. Run `cprec doctor {{ $labels.cluster }}`."

      - alert: CprecReloadRefused
        expr: cprec_config_valid == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The recorder on {{ $labels.instance }} refused its new config."
          description: "The old one is in force, but a restart may fail. See `systemctl status cprec`."

      - alert: CprecOutboxStuck
        expr: time() - (cprec_oldest_alert_timestamp_seconds > 0) > 1800 and cprec_alerts_waiting > 0
        labels: {severity: warning}
        annotations:
          summary: "The recorder on {{ $labels.instance }} has failed to deliver a notification for 30 minutes."
          description: "It is kept and retried. `journalctl -u cprec` names the route."

      - alert: CprecAlertRefused
        expr: cprec_alerts_refused > 0
        labels: {severity: warning}
        annotations:
          summary: "The recorder on {{ $labels.instance }} has given up on a notification."
          description: "`cprec alerts list` says why, and `cprec alerts retry` sends it again."
