"""Build .venv/ with the Python in .python-version and the pins in requirements.txt.

Make runs this with whichever `python3` the user has, so it uses the standard library alone.
"""

import fcntl
import hashlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
INTERPRETER = ENVIRONMENT / "bin" / "python"
MARKER = ENVIRONMENT / ".ready"
VERSION = (ROOT / ".python-version").read_text().strip()


def run_or_exit(command: list, message: str) -> None:
    if subprocess.run(command, cwd=ROOT).returncode:
        sys.exit(message)


def has_required_version(interpreter: Path) -> bool:
    code = "import sys; print('%d.%d' % sys.version_info[:2])"
    try:
        result = subprocess.run([interpreter, "-I", "-c", code], capture_output=True, text=True)
    except OSError:
        return False
    return result.stdout.strip() == VERSION


def install_uv(directory: Path) -> Path:
    message = (
        f"Could not install uv with {sys.executable}. Check the network, and that Python has its "
        "venv module (python3-venv on Debian), or install uv yourself: https://docs.astral.sh/uv/"
    )
    run_or_exit([sys.executable, "-m", "venv", directory], message)
    pip = [directory / "bin" / "python", "-m", "pip", "--disable-pip-version-check"]
    run_or_exit([*pip, "install", "-q", "uv"], message)
    return directory / "bin" / "uv"


def create_environment(uv: Path) -> None:
    is_suitable = has_required_version(Path(sys.executable))
    request = Path(sys.executable).resolve() if is_suitable else VERSION
    shutil.rmtree(ENVIRONMENT, ignore_errors=True)
    run_or_exit(
        [uv, "venv", "-q", "--seed", "--python", request, ENVIRONMENT],
        f"aqlib needs Python {VERSION}, the newest that TensorFlow supports, and uv could neither "
        f"find nor download it. Install Python {VERSION} from https://www.python.org/downloads/ "
        f"or your package manager, then run make again (or: make PYTHON=/path/to/python{VERSION}).",
    )


def main() -> None:
    inputs = [(ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml")]
    digest = hashlib.sha256(b"".join(inputs)).hexdigest()
    # The marker is written last. It names the root because a moved environment does not work.
    root, _, installed = MARKER.read_text().rpartition("\n") if MARKER.exists() else ("", "", "")
    is_usable = root == str(ROOT) and has_required_version(INTERPRETER)
    if is_usable and installed == digest:
        return
    print(f"Setting up .venv/ with Python {VERSION} (about 2 GB)", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        existing = shutil.which("uv")
        is_external = existing and ENVIRONMENT not in Path(existing).parents
        uv = Path(existing) if is_external else install_uv(Path(scratch))
        if not is_usable:
            create_environment(uv)
        options = ["-q", "--python", INTERPRETER, "--compile-bytecode"]
        run_or_exit(
            [uv, "pip", "install", *options, "-r", "requirements.txt", "-e", "."],
            "Could not install requirements.txt. Fix the error above and run make again.",
        )
    MARKER.write_text(f"{ROOT}\n{digest}")


if __name__ == "__main__":
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # a second make waits for the first
        main()
