"""Two real processes, started as torchrun starts them, but with every socket on loopback."""

import socket
import subprocess
import sys
from contextlib import contextmanager

from torch.distributed import TCPStore

from support.commands import ENVIRONMENT


@contextmanager
def two_ranks(*arguments):
    """`arguments` are Python's."""
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    store = TCPStore("127.0.0.1", port, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach())
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": "2", "OMP_NUM_THREADS": "1"}
    shared |= {"TORCHELASTIC_USE_AGENT_STORE": "True", "GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}
    ranks = [
        subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            env=ENVIRONMENT | shared | {"RANK": rank, "LOCAL_RANK": rank},
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        for rank in "01"
    ]
    try:
        yield ranks
    finally:
        for rank in ranks:
            rank.kill()
            rank.wait()
        del store
