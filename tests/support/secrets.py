"""Keys and certificates for a server and its callers."""

import secrets
import subprocess

KEYS = {name: secrets.token_hex(16) for name in ("web", "ops", "both")}
RIGHTS = {"web": "explain", "ops": "manage", "both": "explain,manage"}


def write_secrets(folder):
    """Keys, and certificates for a server and a client from one authority, and a stranger's."""
    lines = [f"{name}\t{RIGHTS[name]}  {key} " for name, key in KEYS.items()]
    (folder / "keys").write_text("\r\n".join(["\ufeff# Who may call", "", *lines]))

    def issue(name, *flags):
        command = ["openssl", "req", "-x509", "-newkey", "ec", "-noenc", "-subj", f"/CN={name}"]
        command += ["-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", f"{name}.key"]
        command += ["-out", f"{name}.crt", *flags]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    issue("ca")
    issue("stranger")
    signed = ["-CA", "ca.crt", "-CAkey", "ca.key"]
    issue("server", *signed, "-addext", "subjectAltName=IP:127.0.0.1,DNS:pith.test")
    issue("client", *signed)
    return folder


def tls_flags(files, name="server"):
    return ["--tls_cert", files / f"{name}.crt", "--tls_key", files / f"{name}.key"]
