rule_files: [alerts.yaml]

scrape_configs:
  # The alerts take each job whose name starts with "titan" for one cluster.
  - job_name: titan
    scrape_interval: 15s
    scheme: https
    authorization: {credentials_file: titan.token}
    tls_config:
      ca_file: titan-ca.pem
      # Every server's certificate has this name, whatever its address.
      server_name: server.titan.internal
    static_configs:
      - targets: ["10.0.0.1:7400", "10.0.0.2:7400", "10.0.0.3:7400"]
