"""Start a notebook's kernel in the current interpreter: as a new process, or from a fork server."""

import multiprocessing
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning import LocalProvisioner

from aqlib.startup import KERNEL_ENVIRONMENT, make_module_command


def define_kernel_manager(
    socket_directory: Path, working_directory: Path, variables: dict[str, str], fork: bool
) -> type:
    """Define a kernel manager for papermill. With `fork`, the libraries are imported only once."""
    launcher = make_module_command("ipykernel_launcher")
    arguments = ["-f", "{connection_file}", "--HistoryManager.enabled=False", "--log-level=ERROR"]
    if "AQ_TRACE" in variables:
        arguments += ["--ext=aqlib.pipeline.tracing"]
    environment = os.environ | variables | KERNEL_ENVIRONMENT
    if data_directory := environment.get("AQ_DATA"):
        environment["AQ_DATA"] = str(Path(data_directory).expanduser().absolute())

    class KernelManager(AsyncKernelManager):
        """Ignores installed kernel specs, so that a user's own `python3` is not used."""

        def __init__(self, **options: Any) -> None:
            if os.name == "posix":  # parallel kernels can race for TCP ports
                options |= {"transport": "ipc", "ip": str(socket_directory / "kernel")}
            super().__init__(connection_file=str(socket_directory / "kernel.json"), **options)
            if fork:
                self.provisioner = _ForkProvisioner(kernel_spec=self.kernel_spec, parent=self)

        @property
        def kernel_spec(self) -> KernelSpec:
            return KernelSpec(argv=arguments if fork else launcher + arguments, language="python")

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            options |= {"env": environment, "cwd": str(working_directory)}
            await super().start_kernel(**options)

    return KernelManager


class _ForkedProcess:
    """A process from multiprocessing's fork server, with the `Popen` methods that Jupyter calls."""

    stdin = stdout = stderr = None

    def __init__(self, *arguments: Any) -> None:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["aqlib.pipeline.preload"])
        self._process = context.Process(target=_run_kernel, args=arguments)
        self._process.start()
        self.pid, self.kill, self.terminate = (
            self._process.pid,
            self._process.kill,
            self._process.terminate,
        )

    def poll(self) -> int | None:
        return self._process.exitcode

    def wait(self) -> int | None:
        self._process.join()
        return self.poll()

    def send_signal(self, number: int) -> None:
        if self.pid and self.poll() is None:
            os.kill(self.pid, number)


class _ForkProvisioner(LocalProvisioner):
    async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
        process: Any = _ForkedProcess(cmd, options["env"], options["cwd"])
        self.process, self.pid, self.pgid = process, process.pid, process.pid
        return self.connection_info


def _run_kernel(arguments: list[str], environment: dict[str, str], directory: str) -> None:
    import numpy as np
    from ipykernel.kernelapp import launch_new_instance

    os.setsid()
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    np.random.seed()  # or every fork would draw the same unseeded numbers
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # Without a parent_handle, the kernel prints instructions for connecting to it.
    sys.argv[1:] = [*arguments, f"--IPKernelApp.parent_handle={os.getppid()}"]
    launch_new_instance()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.killpg(0, signal.SIGKILL)
