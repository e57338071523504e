# Example alerts for Prometheus. They expect a scrape job called natron; see monitoring.md.
groups:
  - name: natron
    rules:
      - alert: NatronDown
        expr: up{job="natron"} == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} does not answer. The end of its log says why it stopped."

      - alert: NatronStoreNotWritable
        expr: natron_ready == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot store events. /readyz gives the cause."

      - alert: NatronRefusesEvents
        expr: increase(natron_events_refused_total{reason=~"full|overloaded"}[5m]) > 0
        labels: {severity: page}
        annotations:
          summary: "Events from {{ $labels.source }} were refused: {{ $labels.reason }}."

      - alert: NatronBacklog
        expr: natron_backlog_age_seconds > 60
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Events wait {{ $value | humanizeDuration }} to be matched."

      - alert: NatronSlowCommits
        expr: histogram_quantile(0.99, rate(natron_commit_duration_seconds_bucket[5m])) > 0.5
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "The disk of {{ $labels.instance }} is slow, and every step waits for it."

      - alert: NatronRuleFaults
        expr: increase(natron_rule_outcomes_total{outcome=~"error|loop stopped|set aside"}[15m]) > 0
        labels: {severity: ticket}
        annotations:
          summary: "The rule {{ $labels.rule }} did not run: {{ $labels.outcome }}. See natron rules."

      - alert: NatronRunsFail
        expr: increase(natron_runs_total{status="failed", rule!=""}[15m]) > 0
        labels: {severity: ticket}
        annotations:
          summary: "Runs of the rule {{ $labels.rule }} failed. See natron runs list --status failed."

      - alert: NatronRulesStale
        expr: natron_rules_stale == 1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "The rules on disk have faults, and older ones still serve. See natron check."

      - alert: NatronSendersDenied
        expr: sum by (instance, route) (rate(natron_http_refusals_total{status=~"401|403"}[10m])) > 0.1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Requests to {{ $labels.route }} are denied. A token or a webhook's secret may have changed."

      - alert: NatronMinionsDown
        expr: natron_minions{state="down"} > ignoring (state) 0.1 * natron_minions{state="up"}
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value }} minions are down. See natron runner manage.down."
