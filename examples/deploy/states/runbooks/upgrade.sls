# Runs once for each batch, whose minions are in pillar['batch'].
install:
  salt.state:
    - tgt: {{ pillar['batch'] }}
    - tgt_type: list
    - sls: shop.install
    - pillar:
        image: {{ pillar['image'] }}

healthy:
  salt.function:
    - name: cmd.run
    - tgt: {{ pillar['batch'] }}
    - tgt_type: list
    - arg: ['curl -fsS --retry 5 --retry-all-errors http://localhost:8080/health']
    - require: [install]
