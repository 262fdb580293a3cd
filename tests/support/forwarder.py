"""A socket that passes on bytes and no descriptors, as ssh and container runtimes do."""

import socket
import threading
from contextlib import contextmanager, suppress


def pump(source, target):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def relay(near, path):
    with near, socket.socket(socket.AF_UNIX) as far:
        far.connect(str(path))
        back = threading.Thread(target=pump, args=(far, near), daemon=True)
        back.start()
        pump(near, far)
        back.join()


def serve(listener, path, is_over):
    while True:
        near, _ = listener.accept()
        if is_over.is_set():
            near.close()
            return
        threading.Thread(target=relay, args=(near, path), daemon=True).start()


@contextmanager
def forwarded(daemon):
    """Gives the path of a socket that leads to the daemon."""
    path = daemon.home / "forwarded.sock"
    is_over = threading.Event()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        server = threading.Thread(target=serve, args=(listener, daemon.socket, is_over))
        server.start()
        try:
            yield path
        finally:
            is_over.set()
            with socket.socket(socket.AF_UNIX) as last:
                last.connect(str(path))
                server.join()
            path.unlink()
