"""An extension for Jupyter's server, with which a kernel's messages go to the page at once.

TCP usually holds a small message back until the last has been acknowledged (Nagle's algorithm),
and the other end waits 40 ms or more before it acknowledges. A moving slider would pay that wait
for every picture.
"""

from __future__ import annotations

from typing import Any

#: The options of ``jupyter lab`` that load it. They replace its own list, so it is named again.
OPTIONS = [f"--ServerApp.jpserver_extensions={name}=True" for name in ("jupyterlab", __name__)]


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    settings = server.web_app.settings
    usual: Any = settings["kernel_websocket_connection_class"]

    class PromptConnection(usual):
        def connect(self) -> Any:
            self.websocket_handler.set_nodelay(True)
            return super().connect()

    settings["kernel_websocket_connection_class"] = PromptConnection
