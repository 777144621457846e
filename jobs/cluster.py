"""spark-submit jobs/cluster.py INPUT... -o RESULT [the options of `docclust cluster`]"""

import sys

from docclust_spark.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["cluster", *sys.argv[1:]]))
