"""Starting the command from a process that has already loaded its libraries.

Loading pandas and DuckDB is most of a short command's time, and the tests run a thousand. Each
command still gets a process, folder, environment and streams of its own.
"""

import functools
import json
import os
import socket
import subprocess
import sys
import tempfile
import traceback

_LOADED = [
    "cli.main",
    "reports.progress",
    "reports.comparison",
    "commands.build",
    "commands.import_",
    "commands.run.backfill",
    "commands.sync.run",
]


def run(arguments, folder, variables, text_in):
    """The exit status, standard output and standard error."""
    line = _parent()
    with tempfile.TemporaryDirectory() as scratch:
        streams = [open(f"{scratch}/{n}", "w+") for n in range(3)]  # noqa: SIM115, PTH123
        streams[0].write(text_in or "")
        streams[0].seek(0)
        request = json.dumps([arguments, str(folder), variables]).encode()
        socket.send_fds(line, [request], [stream.fileno() for stream in streams])
        status, texts = int(line.recv(16)), []
        for stream in streams:
            with stream:
                stream.seek(0)
                texts.append(stream.read())
    return status, *texts[1:]


@functools.cache
def _parent():
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        command = [sys.executable, "-P", __file__, str(theirs.fileno())]
        _parent.process = subprocess.Popen(
            command, pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL
        )
    return ours


def _serve(line):
    for name in _LOADED:
        __import__(f"kerneltrend.{name}")
    __import__("scipy.special")
    while (received := socket.recv_fds(line, 1 << 18, 3))[0]:
        if not (child := os.fork()):
            line.close()
            os._exit(_command(*json.loads(received[0]), received[1]))
        for stream in received[1]:
            os.close(stream)
        line.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _command(arguments, folder, variables, streams):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    sys.argv[1:] = arguments
    try:
        sys.modules["kerneltrend.cli.main"].main()
    except SystemExit as end:
        return end.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        for stream in (sys.stdout, sys.stderr):
            if not stream.closed:
                stream.flush()
    return 1


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
