# One server on the CPU, with Prometheus and Grafana. Every port is published on loopback alone.
name: pith

services:
  pith:
    image: pith:cpu
    build: {context: .., target: cpu}
    environment:
      PITH_SERVER_MODEL: ${PITH_SERVER_MODEL:-sst2=distilbert/distilbert-base-uncased-finetuned-sst-2-english}
      PITH_SERVER_STATE_DIR: /var/lib/pith
      PITH_SERVER_HTTP_LISTEN: 0.0.0.0:8080
      PITH_SERVER_HTTP_HOSTS: pith
      PITH_SERVER_ALLOW_INSECURE: "true"
      PITH_SERVER_SHUTDOWN_SECONDS: "30"
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8080:8080"]
    volumes: ["state:/var/lib/pith", "hub:/var/cache/pith"]
    stop_grace_period: 1m
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v2.53.5
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:11.6.3
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /var/lib/grafana/dashboards/pith.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/pith.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/pith.yaml:ro
      - ./grafana/dashboard.json:/var/lib/grafana/dashboards/pith.json:ro
    restart: unless-stopped

volumes:
  hub:
  prometheus:
  state:
