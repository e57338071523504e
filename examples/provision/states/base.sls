packages:
  pkg.installed:
    - pkgs: {{ pillar['packages'] }}

motd:
  file.managed:
    - name: {{ pillar['motd'] }}
    - contents: "{{ grains['id'] }} is managed by natron. Changes made by hand may be undone."
