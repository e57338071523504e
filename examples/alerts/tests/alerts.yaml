minions: [web1, web2]

tests:
  - name: an alert that resolves after its remedy wakes nobody
    given:
      - &firing
        webhook: alerts
        post:
          alerts:
            - &alert {status: firing, fingerprint: a1, labels: {alertname: NginxDown, host: web1}}
      - {webhook: alerts, at: 5m, post: {alerts: [{<<: *alert, status: resolved}]}}
    expect:
      runs:
        - status: succeeded
          steps:
            remedy: {minions: [web1], args: {arg: [systemctl restart nginx]}}
            resolved: succeeded
            page: skipped

  - name: one that goes on pages after ten minutes, whatever else resolves
    given:
      - *firing
      - {webhook: alerts, at: 5m, post: {alerts: [{<<: *alert, status: resolved, fingerprint: b2}]}}
      - wait: 5m
    expect:
      runs:
        - status: failed
          steps:
            resolved: failed
            page:
              status: succeeded
              args: {data: {dedup_key: a1, payload: {summary: NginxDown on web1 outlasts its remedy}}}

  - name: a remedy that fails pages at once
    given: [*firing]
    results:
      remedy: {minions: {web1: failed}}
    expect:
      runs:
        - steps: {remedy: failed, resolved: skipped, page: succeeded}

  - name: an alert without a remedy pages at once
    given:
      - {webhook: alerts, post: {alerts: [{<<: *alert, labels: {alertname: ClockSkew, host: web2}}]}}
    expect:
      runs:
        - steps:
            remedy: absent
            page: {args: {data: {payload: {summary: ClockSkew on web2}}}}

  - name: a remedy is tried once an hour
    given: [*firing, {wait: 30m}, *firing, {wait: 31m}, *firing]
    expect:
      outcomes:
        remediate: [ran, throttled, ran]

  - name: an alert from before an outage is passed over
    given:
      - {<<: *firing, age: 1h}
    expect:
      outcomes: {remediate: too old}

  - name: hosts that go down together make one page
    given:
      - webhook: alerts
        post:
          alerts:
            - {status: firing, labels: {alertname: HostDown, host: db1}}
            - {status: resolved, labels: {alertname: HostDown, host: db2}}
      - webhook: alerts
        at: 20s
        post:
          alerts:
            - {status: firing, labels: {alertname: HostDown, host: db1}}
            - {status: firing, labels: {alertname: HostDown, host: db3}}
      - wait: 1m
    expect:
      runs:
        - rule: hosts-down
          at: 50s
          steps:
            page: {args: {data: {payload: {summary: 'Down: db1, db3'}}}}
