health check:
  cmd.run:
{% if pillar['app'] == 'search' and grains['id'] == 'web4' %}
    - name: sleep 1; echo 'GET /health gave 503, the index is not loaded' >&2; exit 1
{% else %}
    - name: sleep 1; echo 'GET /health gave 200'
{% endif %}
