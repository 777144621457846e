import re
from pathlib import Path

from docclust_spark.spark.launch import _local_settings


def test_the_shipped_local_settings_are_the_commands_own():
    text = (Path(__file__).parents[2] / "conf" / "spark-local.conf").read_text()
    any_heap = {"spark.driver.memory": ""}
    assert dict(re.findall(r"(?m)^(spark\S+)\s+(.+)$", text)) | any_heap == _local_settings() | any_heap
