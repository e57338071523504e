{% from 'pager.jinja' import page with context %}

page:
  http.query:
    {{ page('Down: ' ~ pillar['hosts'] | unique | join(', '), 'hosts-down') }}
