"""Make runs-0001.tar.xz, a folder with two half-finished runs, using the `folkmoot` of commit 26ca7c6.

Usage: python make.py PATH_TO_THAT_FOLKMOOT
"""

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

PANEL = """
def vote(item):
    with open("calls", "a") as calls:
        calls.write("call\\n")
    return "approve"

def doubt(item):
    return "deny" if "split" in item.text else vote(item)
"""
CONFIG = """
policy = {{ kind = "unanimous", spot_check = 0 }}
agents = [
    {{ name = "first", kind = "python", call = "old_panel:vote", call_price = 0 }},
    {{ name = "second", kind = "python", call = "old_panel:doubt", call_price = 0, version = "{}" }},
]
"""
NAMED = """,id,text,amount,truth
0,1,fine,20.00,a
1,2,split a,5,b
2,3,split b,6,a
3,4,wrong,7,b
4,5,Quimby,8,a
"""
PLAIN = ["first,1", "split c,2", "Zabrowski,3", "last,4"]


def make(folder):
    def folkmoot(command):
        subprocess.run([sys.argv[1], *command.split(), "--reviewer", "ops"], cwd=folder, check=True)

    (folder / "old_panel.py").write_text(PANEL)
    (folder / "named.csv").write_text(NAMED)
    for version, rows in enumerate([PLAIN, [PLAIN[-1], *PLAIN[:-1]]]):
        (folder / "folkmoot.toml").write_text(CONFIG.format(version))
        (folder / "plain.csv").write_text("\n".join(["text,amount", *rows, ""]))
        run = "run {0}.csv --options approve,deny --name {0} --output {0}-out."
        folkmoot(run.format("named") + "csv --ignore truth --answers answers.csv --max-cost 3")
        folkmoot(run.format("plain") + "xlsx")
    for command in (
        "resolve named~2:2 deny",
        "correct named~2:4 deny",
        "erase named~2:5 -y",
        "erase plain:3 -y",
    ):
        folkmoot(command)
    (folder / "calls").unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch))
        with tarfile.open(Path(__file__).with_name("runs-0001.tar.xz"), "w:xz") as archive:
            for path in sorted(filter(Path.is_file, Path(scratch).iterdir())):
                archive.add(path, path.name)
