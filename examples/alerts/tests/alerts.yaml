minions: [web1, web2]

tests:
  - name: the third slow answer restarts that host alone
    given:
      - &slow
        webhook: alerts
        post:
          alerts:
            - {status: firing, labels: {alertname: SlowResponses, host: web1}}
      - {<<: *slow, at: 1m}
      - {<<: *slow, at: 2m}
    expect:
      outcomes:
        restart: [below threshold, below threshold, ran]
      runs:
        - rule: restart
          at: 2m
          steps:
            restart: {minions: [web1], args: {arg: [nginx]}}

  - name: slow answers that are far apart restart nothing
    given: [*slow, {wait: 4m}, *slow, {wait: 4m}, *slow]
    expect:
      runs: []

  - name: a host is not restarted twice in half an hour
    given: [*slow, *slow, *slow, {wait: 10m}, *slow, *slow, *slow]
    expect:
      outcomes:
        restart: [below threshold, below threshold, ran, below threshold, below threshold, throttled]

  - name: an alert from before an outage is passed over
    given:
      - {<<: *slow, age: 1h}
    expect:
      outcomes: {restart: too old}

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
            - {status: firing, labels: {alertname: HostDown, host: db3}}
      - wait: 1m
    expect:
      outcomes:
        page: [debounced, condition false, ran]
      runs:
        - rule: page
          at: 50s
          status: succeeded
          steps:
            page: {args: {name: 'https://pager.example.com/notify', data: 'Down: db1, db3'}}
