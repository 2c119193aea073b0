"""Builds this platform's wheel, npm packages and archive, with checksums. All hold the same two binaries.

Needs cargo, npm, and the packages in requirements.txt.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CRATE = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))["package"]
PROGRAMS = ["mcpbench", "mcpbench-incidents"]
LICENCES = [ROOT / "LICENSE-APACHE", ROOT / "LICENSE-MIT"]
# Each Rust target with Node's names for its system and processor.
PLATFORMS = {
    "x86_64-unknown-linux-gnu": ("linux", "x64"),
    "aarch64-unknown-linux-gnu": ("linux", "arm64"),
    "x86_64-apple-darwin": ("darwin", "x64"),
    "aarch64-apple-darwin": ("darwin", "arm64"),
    "x86_64-pc-windows-msvc": ("win32", "x64"),
    "aarch64-pc-windows-msvc": ("win32", "arm64"),
}


def build_wheel(target: str, is_quick: bool, out: Path) -> Path:
    is_linux = PLATFORMS[target][0] == "linux"
    if is_quick:
        options = ["--profile", "dev", *(["--compatibility", "linux"] if is_linux else [])]
    else:
        # zig links against glibc 2.17, and maturin refuses a binary that needs a newer one.
        options = ["--release", *(["--zig", "--compatibility", "manylinux2014"] if is_linux else [])]
    subprocess.run([sys.executable, "-m", "maturin", "build", "--out", out, *options], cwd=ROOT, check=True)
    return next(out.glob("*.whl"))


def unpack_programs(wheel: Path, folder: Path) -> None:
    folder.mkdir(parents=True)
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.namelist():
            if ".data/scripts/" in member and Path(member).stem in PROGRAMS:
                program = folder / Path(member).name
                program.write_bytes(archive.read(member))
                program.chmod(0o755)


def add_documents(folder: Path) -> None:
    for document in [ROOT / "README.md", *LICENCES]:
        shutil.copy(document, folder)


def pack_for_npm(folder: Path, manifest: dict[str, object], out: Path) -> None:
    common = {key: CRATE[key] for key in ["version", "description", "license"]}
    # npm's trusted publishing needs the repository, which only the release workflow knows.
    if repository := os.environ.get("GITHUB_REPOSITORY"):
        common["repository"] = f"github:{repository}"
    (folder / "package.json").write_text(json.dumps(manifest | common, indent=2) + "\n", encoding="utf-8")
    add_documents(folder)
    npm = shutil.which("npm") or sys.exit("npm is not on PATH")
    subprocess.run([npm, "pack", "--silent", "--pack-destination", out], cwd=folder, check=True)


def build_npm_packages(target: str, wheel: Path, work: Path, out: Path) -> None:
    system, processor = PLATFORMS[target]
    unpack_programs(wheel, work / "platform" / "bin")
    platform: dict[str, object] = {"name": f"mcpbench-{system}-{processor}", "os": [system], "cpu": [processor]}
    if system == "linux":
        platform["libc"] = ["glibc"]
    pack_for_npm(work / "platform", platform | {"preferUnplugged": True}, out)

    launcher: dict[str, object] = {
        "name": "mcpbench",
        "bin": {program: f"{program}.js" for program in PROGRAMS},
        "engines": {"node": ">=18"},
        "optionalDependencies": {"mcpbench-{}-{}".format(*names): CRATE["version"] for names in PLATFORMS.values()},
    }
    pack_for_npm(shutil.copytree(ROOT / "packaging" / "npm", work / "launcher"), launcher, out)


def build_archive(target: str, wheel: Path, work: Path, out: Path) -> None:
    name = f"mcpbench-{CRATE['version']}-{target}"
    unpack_programs(wheel, work / name)
    add_documents(work / name)
    shutil.make_archive(str(out / name), "gztar", root_dir=work, base_dir=name)


def add_checksum(file: Path) -> None:
    line = f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n"
    file.with_name(f"{file.name}.sha256").write_bytes(line.encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "dist")
    parser.add_argument("--quick", action="store_true", help="unoptimised, and for this machine's glibc only")
    arguments = parser.parse_args()
    target = subprocess.check_output(["rustc", "--print", "host-tuple"], text=True).strip()
    if target not in PLATFORMS:
        sys.exit(f"There are no packages for {target}.")
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        staged = work / "out"
        wheel = build_wheel(target, arguments.quick, staged)
        build_npm_packages(target, wheel, work, staged)
        build_archive(target, wheel, work, staged)
        for file in list(staged.iterdir()):
            add_checksum(file)
        shutil.copytree(staged, arguments.out, dirs_exist_ok=True)


if __name__ == "__main__":
    main()
