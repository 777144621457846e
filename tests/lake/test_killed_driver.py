import signal
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from docclust_spark.storage.folder import open_folder

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("filesystem", ["disk", "hdfs"])
def test_a_killed_overwrite_leaves_a_whole_result_and_the_same_command_then_succeeds(
    filesystem, spark, hdfs, tmp_path, run_cli, tickets, outcome, expected
):
    place = open_folder(tmp_path if filesystem == "disk" else f"{hdfs}/{uuid.uuid4().hex}", spark)
    output = place / "out"
    assert run_cli("cluster", tickets, "-o", output, "-k", 3, "--no-index").status == 0
    earlier = outcome(output)
    command = ["cluster", str(tickets), "-o", str(output), "-k", "6", "--no-index", "--overwrite"]

    # Each run starts from the wreckage of those before it.
    for stage in ("iterating", "writing", "complete", "swapping"):
        job = [sys.executable, Path(__file__).with_name("sabotaged_job.py"), stage, *command]
        assert subprocess.run(job, start_new_session=True, timeout=600).returncode == -signal.SIGKILL, stage
        swapped = (stage, filesystem, sys.platform) == ("swapping", "disk", "linux")  # in one step
        assert outcome(output) == (expected if swapped else earlier), stage
        assert run_cli("show", output).status == 0

    assert run_cli(*command).status == 0
    assert (outcome(output), place.list()) == (expected, ["out"])
