import sys

from docclust_spark.cli.main import main

sys.exit(main())
