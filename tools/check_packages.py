"""Builds a wheel into dist/, and tries it and an install from git, each in a clean environment."""

import re
import shutil
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DIST = ROOT / "dist"


def run(*command: str | Path, folder: Path | None = None) -> str:
    return subprocess.check_output(command, cwd=folder, text=True)


def readme_example(language: str) -> str:
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    return str(blocks[0])


def require(holds: bool, complaint: str) -> None:
    if not holds:
        sys.exit(complaint)


def environment(folder: Path, *packages: str | Path) -> Path:
    venv.create(folder, with_pip=True)
    run(folder / "bin/pip", "install", "--quiet", "--disable-pip-version-check", *packages)
    return folder / "bin"


def try_examples(folder: Path, package: str | Path) -> None:
    programs = environment(folder, package, "pandas")
    printed = run(programs / "python", "-c", readme_example("python"), folder=folder)
    require("25" in printed.split(), f"the Python example printed:\n{printed}")
    printed = run(programs / "silt", "-w", "other", "-c", readme_example("sql"), folder=folder)
    require("MERGE" in printed, f"the SQL example printed:\n{printed}")
    print(f"{package} runs the README's examples")


def build_wheel(folder: Path) -> Path:
    tools = environment(folder / "tools", "auditwheel", "patchelf")
    for package in (ROOT, "deltalake"):
        run(tools / "pip", "wheel", "--quiet", "--no-deps", package, folder=folder)
    shutil.rmtree(DIST, ignore_errors=True)
    [built], [peer] = folder.glob("silt-*.whl"), folder.glob("deltalake-*.whl")
    run("env", f"PATH={tools}:/usr/bin:/bin", "auditwheel", "repair", "--wheel-dir", DIST, built)
    [wheel] = DIST.iterdir()
    carried = [name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("silt.libs/l")]
    require(any("libsnappy" in name for name in carried), "the wheel lacks its libraries")
    sizes = [path.stat().st_size / 1e6 for path in (wheel, peer)]
    print(f"{sizes[0]:.1f} MB with {len(carried)} libraries; {peer.name} has {sizes[1]:.1f} MB")
    require(sizes[0] < sizes[1], "the wheel is larger than delta-rs's")
    return wheel


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        try_examples(folder / "from-wheel", build_wheel(folder))
        try_examples(folder / "from-git", f"git+{ROOT.as_uri()}")


if __name__ == "__main__":
    main()
