"""The first program in the jar of --belljar. Usage: enter.py WORKSPACE FOLDER COMMAND...

The imports that came before this plugin's have run outside, and are about to run again. Their
attempts get a label, so that belljar's report tells the truth even if pytest never gets further.
To start quickly, it imports nothing of the plugin.
"""

import os
import sys
from _socket import AF_UNIX, socket

PATH = "/run/belljar/control"
LABEL = "an import that also ran outside the jar, unblocked; `belljar -- pytest` prevents that"

# In a word of the command, it stands for the workspace, which has another path in some jars.
WORKSPACE = "\1"


def main(workspace: str, folder: str, *command: str) -> None:
    connection = socket(AF_UNIX)
    if connection.connect_ex(PATH) == 0:  # else pytest will explain
        connection.sendall(f"detach\ntest {LABEL}\n".encode())
        connection.shutdown(1)
        while connection.recv(4096):
            pass
    # belljar starts a command in its workspace, and pytest may have been started outside.
    os.makedirs(folder, exist_ok=True)
    os.chdir(folder)
    os.execv(command[0], [word.replace(WORKSPACE, workspace) for word in command])


if __name__ == "__main__":
    main(*sys.argv[1:])
