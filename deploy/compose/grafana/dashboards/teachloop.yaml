apiVersion: 1
providers:
  - name: teachloop
    options: { path: /etc/dashboards }
