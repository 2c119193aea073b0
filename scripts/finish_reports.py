"""The last step of scripts/compare: takes this machine's paths out of the JSON reports, and writes their index."""

import json
import os
import re
import sys
import tomllib
from datetime import UTC, datetime
from importlib.metadata import distributions
from pathlib import Path

INTEROP = Path(os.environ["MCPBENCH_INTEROP"])
# A server's stack trace names its files, and an excerpt of one can begin or end within a path.
ABSOLUTE_PATH = re.compile(r"""(?:file://|(?<=\()|(?<=at ))/(?:[\w.@+-]+/)*[\w.@+-]*(?=[/:…])""")


def without_paths(text: str) -> str:
    folder = f"{INTEROP}/"
    text = text.replace(f"file://{folder}", "").replace(folder, "")
    for cut in range(len(folder) - 1, 1, -1):
        text = text.replace(f"{folder[:cut]}…", "…")
    for cut in range(1, len(folder) - 1):
        text = text.replace(f"…{folder[cut:]}", "…")
    if left := ABSOLUTE_PATH.search(text):
        sys.exit(f"A report still holds the path {left[0]}")
    return text


def crate(name: str) -> str:
    packages = tomllib.loads(Path("Cargo.lock").read_text(encoding="utf-8"))["package"]
    return next(f"{name} {package['version']}" for package in packages if package["name"] == name)


def npm(server: str, *names: str) -> str:
    manifests = (INTEROP / "servers" / server / "node_modules" / name / "package.json" for name in names)
    return ", ".join("{name} {version}".format_map(json.loads(path.read_bytes())) for path in manifests)


def pypi(environment: str, *names: str) -> str:
    sites = [str(site) for site in (INTEROP / environment).glob("lib/*/site-packages")]
    return ", ".join(f"{name} {next(iter(distributions(name=name, path=sites))).version}" for name in names)


def index(stdio: Path, npm_version: str) -> str:
    report = json.loads(stdio.read_bytes())
    timings = {target["name"]: target["cold_start"] for target in report["targets"]}
    machine = report["targets"][0]["machine"]
    stacks = {
        "rust": crate("rmcp"),
        "typescript": npm("typescript", "@modelcontextprotocol/server", "zod"),
        "typescript-npx": f"as typescript, through npx of npm {npm_version}",
        "typescript-v1": npm("typescript-v1", "@modelcontextprotocol/sdk", "zod"),
        "python": pypi("servers/python-current", "mcp", "pydantic"),
        "python-uvx": f"as python, through uvx of {pypi('tools', 'uv')}",
        "python-2.1.1": pypi("servers/python-2.1.1", "mcp", "pydantic"),
        "rust-uvx": "as rust, through python-uvx's command, to show what uvx adds apart from Python's spread",
    }
    rows = "\n".join(
        f"| {name} | {stack} | {timings[name].get('runtime', 'native')} |" for name, stack in stacks.items()
    )
    return f"""# One server on five SDKs

[The incident server](../docs/incident-server.md), with each SDK's defaults. `just compare` regenerates this folder from
[compare.toml](compare.toml). It also writes each report as JSON, which git ignores.

| Report | Shows | Also as |
|---|---|---|
| [stdio](stdio.md) | tokens, cold start and its parts, footprint, and the cost of `npx` and `uvx` | {others("stdio")} |
| [http](http.md) | the same over Streamable HTTP, its behaviour, and the OAuth ladder | {others("http")} |
| [faults](faults.md) | what becomes of a failing tool's text and of a stray line on stdout | {others("faults")} |

## Versions

| Target | Built on | Runtime |
|---|---|---|
{rows}

## Machine and method

Measured on {datetime.now(UTC):%Y-%m-%d} by mcpbench {report["mcpbench"]}, on {machine["os"]} with {machine["cores"]} \
cores of {machine["cpu"]}.

A cold start is the median of {len(timings["rust"]["samples_ms"])} launches, taken in turns, with only the environment \
that hosts pass. The launchers run
offline from a filled cache, so their cost has no download or registry look-up in it. Paths in stack traces are
shortened to begin at the install folder. [Measurements](../docs/measurements.md) defines each figure.

The warning on rust-uvx comes from this set-up, in which uvx finds the Rust server through `PATH`.
"""


def others(name: str) -> str:
    return f"[HTML]({name}.html)"


def main() -> None:
    folder, npm_version = Path(sys.argv[1]), sys.argv[2]
    for path in folder.glob("*.json"):
        path.write_text(without_paths(path.read_text(encoding="utf-8")), encoding="utf-8")
    (folder / "README.md").write_text(index(folder / "stdio.json", npm_version), encoding="utf-8")


if __name__ == "__main__":
    main()
