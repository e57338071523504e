minions:
  web1: {role: web}
  web2: {role: web}
  web3: {role: web}
  web4: {role: web}
  db1: {role: db}

tests:
  - name: a push to another branch does nothing
    given:
      - webhook: push
        post: {ref: refs/heads/draft, after: 4f2a9c1}
    expect:
      outcomes: {deploy: condition false}
      runs: []

  - name: an approved release reaches the web servers, half at a time
    given:
      - &push
        webhook: push
        post: {ref: refs/heads/main, after: 4f2a9c1}
      - approve: sign_off
    results:
      build: &built
        changes: {stdout: 'shop:4f2a9c1'}
    expect:
      runs:
        - rule: deploy
          pillar: {sha: 4f2a9c1}
          status: succeeded
          steps:
            build: ran
            sign_off: {args: {name: 'Ship shop:4f2a9c1 to production?'}}
            roll: {minions: [web1, web2, web3, web4]}
            undo: skipped
          runs:
            - pillar: {batch: [web1, web2], image: 'shop:4f2a9c1'}
            - pillar: {batch: [web3, web4]}

  - name: a server that stays unhealthy stops the rollout, and its batch is rolled back
    given:
      - *push
      - approve: sign_off
      - wait: 1m
    results:
      build: *built
      healthy:
        minions: {web2: failed}
    expect:
      runs:
        - status: failed
          steps:
            roll: failed
            undo: {status: succeeded, minions: [web1, web2], args: {sls: shop.rollback}}
          runs:
            - {status: failed, steps: {install: succeeded, healthy: failed}}

  - name: nothing ships without an answer
    given:
      - *push
      - wait: 4h
    results:
      build: *built
    expect:
      runs:
        - status: failed
          steps: {sign_off: failed, roll: skipped, undo: skipped}

  - name: a newer push replaces one that waits for approval
    given:
      - *push
      - webhook: push
        at: 10m
        post: {ref: refs/heads/main, after: b7e03d5}
    results:
      build: *built
    expect:
      runs:
        - {pillar: {sha: 4f2a9c1}, status: cancelled}
        - {pillar: {sha: b7e03d5}, status: waiting, at: 10m}
