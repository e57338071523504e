minions: [web1, web2]

tests:
  - name: a first start provisions that minion alone
    given:
      - &first {event: salt/minion/web1/start, data: {id: web1, first: True}}
    expect:
      runs:
        - status: succeeded
          steps:
            highstate: {minions: [web1]}
            mark: {minions: [web1]}
            announce: {args: {name: provision/web1/done}}

  - name: a later start does nothing
    given:
      - {<<: *first, data: {id: web1, first: False}}
    expect:
      outcomes: {provision: condition false}

  - name: a passing failure is tried again
    given: [*first, {wait: 1m}]
    results:
      highstate: [{minions: {web1: failed}}, succeeded]
    expect:
      runs:
        - status: succeeded

  - name: a minion that keeps failing is neither marked nor announced
    given: [*first, {wait: 2m}]
    results:
      highstate: {minions: {web1: failed}}
    expect:
      runs:
        - {status: failed, steps: {highstate: failed, mark: skipped, announce: skipped}}

  - name: minions are provisioned side by side, but none twice at once
    given:
      - *first
      - {trigger: provision, params: {minion: web2}}
      - {trigger: provision, params: {minion: web1}}
    results:
      highstate: {takes: 5m}
    expect:
      outcomes:
        provision: [ran, ran, skipped]
