"""spark-submit jobs/assign.py RESULT INPUT... -o OUT [the options of `docclust assign`]"""

import sys

from docclust_spark.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["assign", *sys.argv[1:]]))
