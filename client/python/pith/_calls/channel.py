"""How both clients reach a server."""

import ipaddress
import json
import os
from dataclasses import dataclass
from pathlib import Path

import grpc


def _service_config(retries: int) -> str:
    """gRPC itself balances calls over the replicas, and retries those that reach none."""
    policy = {
        "maxAttempts": retries + 1,
        "initialBackoff": "0.2s",
        "maxBackoff": "2s",
        "backoffMultiplier": 2,
        # gRPC cancels the calls that reach a server just as it shuts down.
        "retryableStatusCodes": ["UNAVAILABLE", "CANCELLED"],
    }
    # Only calls that are safe to repeat. Train is, since it has a request_id.
    safe = [{"service": "pith.v1.ExplainService"}]
    safe += [{"service": "pith.v1.ModelService", "method": m} for m in ("GetModel", "ListModels")]
    of_jobs = ("GetJob", "ListJobs", "ListDatasets", "CancelJob", "Train")
    safe += [{"service": "pith.v1.TrainService", "method": m} for m in of_jobs]
    methods = [{"name": safe, "retryPolicy": policy}] if retries > 0 else []
    return json.dumps({"loadBalancingConfig": [{"round_robin": {}}], "methodConfig": methods})


@dataclass(frozen=True)
class Tls:
    """Paths of PEM files. With none, the server is checked against the usual authorities."""

    ca_file: str | Path | None = None
    cert_file: str | Path | None = None
    key_file: str | Path | None = None
    server_name: str | None = None

    def credentials(self) -> grpc.ChannelCredentials:
        if (self.cert_file is None) != (self.key_file is None):
            raise ValueError("Mutual TLS needs both cert_file and key_file.")
        paths = (self.ca_file, self.key_file, self.cert_file)
        return grpc.ssl_channel_credentials(*(Path(p).read_bytes() if p else None for p in paths))


class Connection:
    """The arguments of a channel, and of the calls on it."""

    def __init__(self, address: str | None, key: str | None, tls: Tls | None, retries: int) -> None:
        address = address or os.environ.get("PITH_SERVER") or "127.0.0.1:50051"
        key = (key or os.environ.get("PITH_KEY", "")).strip()
        if not (key.isascii() and key.isprintable()):
            raise ValueError("The key has a character that is not ASCII. Give the key alone.")
        parts = [part.strip() for part in address.split(",")]
        ips = [_ip_of(part) for part in parts]
        if len(parts) > 1 and not all(isinstance(ip, ipaddress.IPv4Address) for ip in ips):
            raise ValueError("List replicas by IPv4 address, or give one name for them all.")

        self.target = address if len(parts) == 1 else "ipv4:" + ",".join(parts)
        self.credentials = tls.credentials() if tls else None
        self.metadata = (("authorization", f"Bearer {key}"),) if key else ()
        self.options: list[tuple[str, str | int]] = [
            ("grpc.service_config", _service_config(retries)),
            ("grpc.max_receive_message_length", 256 << 20),
            # gRPC does not retry a request that is larger than this.
            ("grpc.per_rpc_retry_buffer_size", 17 << 20),
            ("grpc.dns_min_time_between_resolutions_ms", 1000),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
            ("grpc.keepalive_time_ms", 20_000),
            ("grpc.http2.max_pings_without_data", 0),
        ]
        if address.startswith("localhost:") or all(ip and ip.is_loopback for ip in ips):
            self.options.append(("grpc.enable_http_proxy", 0))
        if tls and tls.server_name:
            self.options.append(("grpc.ssl_target_name_override", tls.server_name))


def _ip_of(address: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(address.rpartition(":")[0].strip("[]"))
    except ValueError:
        return None
