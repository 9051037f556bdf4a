import shutil
import subprocess
import sys
import zipfile

from support import QUIET, ROOT, SMALL_AIR, finish, start


def test_the_wheel_runs_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    site = tmp_path / "site"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    # A file that only the wheel has shows which conf/ was used.
    shutil.copy(ROOT / "conf/model/linear.yaml", site / "fieldlens/conf/model/packed.yaml")
    arguments = ["run", *SMALL_AIR, *QUIET, "model=packed", "features.impute=if_needed"]
    process = start(
        *arguments, cwd=tmp_path, env={"PYTHONPATH": str(site)}, program=["-m", "fieldlens"]
    )
    assert "Report: " in finish(process)
    assert len(list(tmp_path.glob("outputs/runs/sim_air-packed-*/report.html"))) == 1
