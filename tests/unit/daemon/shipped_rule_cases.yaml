# Cases for `promtool test rules`: series with a sample a minute, and all that fires at each time.
a healthy recorder with old minor findings, a busy outbox and one failed scrape is quiet:
  series:
    up{job="cprec"}: 1x30 0 1x100
    cprec_healthy: 1x130
    cprec_config_valid: 1x130
    cprec_alerts_waiting: 1x130
    cprec_oldest_alert_timestamp_seconds: 0+60x130
    cprec_snapshot_overdue_timestamp_seconds{cluster="prod"}: 600+60x130
    cprec_oldest_finding_timestamp_seconds{cluster="prod", kind="drift", severity="low"}: 60x130
  firing: {33m: [], 120m: []}

findings that last an hour are one alert, which outlasts a restart and ends with them:
  series:
    up{job="cprec"}: 1x130
    cprec_oldest_finding_timestamp_seconds{cluster="prod", kind="drift", severity="medium"}: 60x70 stale _ 60x27 stale
    cprec_oldest_finding_timestamp_seconds{cluster="prod", kind="reset", severity="high"}: 120x70 stale
  firing:
    59m: []
    65m: ['{alertname="CprecSustainedDrift", cluster="prod"}']
    72m: ['{alertname="CprecSustainedDrift", cluster="prod"}']
    110m: []

long blindness is not drift:
  series:
    up{job="cprec"}: 1x70
    cprec_oldest_finding_timestamp_seconds{cluster="prod", kind="blind", severity="medium"}: 60x70
  firing:
    59m: []
    65m: ['{alertname="CprecBlind", cluster="prod"}']

a missed snapshot is stale, and a daily one that is not due is not:
  series:
    up{job="cprec"}: 1x30
    cprec_snapshot_overdue_timestamp_seconds{cluster="prod"}: 600x30
    cprec_snapshot_overdue_timestamp_seconds{cluster="daily"}: 90000x30
  firing:
    12m: []
    20m: ['{alertname="CprecRecorderStale", cluster="prod"}']

five unhealthy minutes fire, and one does not:
  series:
    up{job="cprec"}: 1x30
    cprec_healthy: 1 0 1x7 0x4 1x10
  firing:
    2m: []
    14m: ['{alertname="CprecRecorderUnhealthy"}']
    17m: []

a daemon that keeps crashing is absent:
  series:
    up{job="cprec"}: 1x10 0 0 1 0 0 1 0 0 1 0 0 1 0 0
  firing:
    12m: []
    22m: ['{alertname="CprecRecorderAbsent"}']

so is one that nothing scrapes:
  series:
    up{job="other"}: 1x20
  firing:
    10m: ['{alertname="CprecRecorderAbsent"}']

a refused config fires unless it is soon mended:
  series:
    up{job="cprec"}: 1x30
    cprec_config_valid: 1 0 0 1x6 0x20
  firing:
    8m: []
    17m: ['{alertname="CprecReloadRefused"}']

an outbox is stuck after half an hour, and an empty one never is:
  series:
    up{job="cprec"}: 1x100
    cprec_alerts_waiting: 0x39 2x60
    cprec_oldest_alert_timestamp_seconds: 0x39 2400x60
  firing:
    38m: []
    65m: []
    75m: ['{alertname="CprecOutboxStuck"}']

a third restart in half an hour fires, though every scrape succeeds:
  series:
    up{job="cprec"}: 1x30
    process_start_time_seconds{job="cprec"}: 1x4 300x4 600x4 900x15
  firing:
    12m: []
    17m: ['{alertname="CprecRecorderRestarting"}']

a notification that was given up on fires until it is sent again:
  series:
    up{job="cprec"}: 1x30
    cprec_alerts_refused: 0x4 1x10 0x10
  firing:
    8m: ['{alertname="CprecAlertRefused"}']
    20m: []
