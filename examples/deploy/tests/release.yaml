minions:
  web1: {role: web}
  web2: {role: web}
  web3: {role: web}
  web4: {role: web}
  db1: {role: db}

tests:
  - name: an approved release reaches the web servers, half at a time
    given:
      - &push
        webhook: github
        headers: {X-GitHub-Event: push}
        post: {ref: refs/heads/main, after: 4f2a9c1}
      - approve: sign_off
    expect:
      runs:
        - rule: deploy
          pillar: {sha: 4f2a9c1}
          status: succeeded
          steps:
            build: ran
            sign_off: {args: {name: 'Ship registry.example.com/shop:4f2a9c1 to production?'}}
            roll: {minions: [web1, web2, web3, web4]}
            undo: skipped
          runs:
            - pillar: {batch: [web1, web2], image: 'registry.example.com/shop:4f2a9c1'}
            - pillar: {batch: [web3, web4]}

  - name: other branches, a deleted branch and other kinds of event do nothing
    given:
      - {<<: *push, post: {ref: refs/heads/draft, after: 4f2a9c1}}
      - {<<: *push, post: {ref: refs/heads/main, after: '0000000', deleted: True}}
      - {<<: *push, headers: {X-GitHub-Event: workflow_dispatch}}
    expect:
      outcomes:
        deploy: [condition false, condition false, condition false]

  - name: an unhealthy server stops the rollout, and its batch is rolled back
    given:
      - *push
      - approve: sign_off
    results:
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

  - name: a failure in the second batch rolls back the first one too
    given:
      - *push
      - approve: sign_off
    results:
      healthy: [succeeded, {minions: {web4: failed}}]
    expect:
      runs:
        - steps:
            undo: {minions: [web1, web2, web3, web4]}

  - name: nothing ships without an answer
    given:
      - *push
      - wait: 4h
    expect:
      runs:
        - status: failed
          steps: {sign_off: failed, roll: skipped, undo: skipped}

  - name: a newer push replaces one that waits for approval
    given:
      - *push
      - {<<: *push, at: 10m, post: {ref: refs/heads/main, after: b7e03d5}}
    expect:
      runs:
        - {pillar: {sha: 4f2a9c1}, status: cancelled}
        - {pillar: {sha: b7e03d5}, status: waiting, at: 10m}
