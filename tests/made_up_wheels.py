"""Made-up wheels, and an index on loopback that serves them."""

import hashlib
import threading
import zipfile
from base64 import urlsafe_b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def made_up_wheel(folder, name, version, files=None, requires=()):
    """Write a wheel of one module, or of `files`, and return its path."""
    info = f"{name}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
    contents = (files or {f"{name}.py": f"V = {version}"}) | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    path = Path(folder, f"{name}-{version}-py3-none-any.whl")
    path.parent.mkdir(parents=True, exist_ok=True)
    record = [f"{info}/RECORD,,"]
    with zipfile.ZipFile(path, "w") as wheel:
        for file, text in contents.items():
            wheel.writestr(file, text)
            digest = urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")
            record.append(f"{file},sha256={digest},{len(text)}")
        wheel.writestr(f"{info}/RECORD", "\n".join(record))
    return path


@contextmanager
def serving(wheel, query=""):
    """Yield HOST:PORT of an index that has this wheel under any path, but only with `query`."""
    content = wheel.read_bytes()
    link = f"../../files/{wheel.name}{query}#sha256={hashlib.sha256(content).hexdigest()}"
    page = f'<a href="{link}">{wheel.name}</a>'

    class Index(BaseHTTPRequestHandler):
        def do_GET(self):
            is_wheel = ".whl" in self.path
            body = content if is_wheel else page.encode()
            self.send_response(403 if is_wheel and not self.path.endswith(".whl" + query) else 200)
            self.send_header("Content-Type", "application/zip" if is_wheel else "text/html")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Index) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
