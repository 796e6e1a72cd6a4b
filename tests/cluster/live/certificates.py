"""Self-signed certificates for 127.0.0.1."""

import subprocess


def make_certificate(folder, name="tls"):
    """Returns the certificate's path and its key's."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    request = f"openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={name}"
    names = ["-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"]
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *names, *files], check=True, capture_output=True)
    return certificate, key
