import subprocess

from kerneljudge_app.broker import make_celery, send_wakeup
from tests.processes import Server, free_port, is_listening, program


def test_over_tls_only_a_redis_with_a_trusted_certificate_is_spoken_to(tmp_path, caplog):
    port, own = free_port(), tmp_path / "own.pem"
    subject = ["-subj", "/CN=redis", "-addext", "subjectAltName=IP:127.0.0.1"]
    sign = [program("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", "key.pem", "-out", own]
    subprocess.run([*sign, *subject], cwd=tmp_path, check=True, capture_output=True)
    tls = ["--tls-port", str(port), "--tls-cert-file", own, "--tls-key-file", "key.pem", "--tls-auth-clients", "no"]
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", "0", "--save", "", *tls]
    with Server(command, lambda: is_listening(port), cwd=tmp_path, stdout=subprocess.DEVNULL):
        assert not send_wakeup(make_celery(f"rediss://127.0.0.1:{port}/0"))
        assert "certificate verify failed" in caplog.text
        assert send_wakeup(make_celery(f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={own}"))
