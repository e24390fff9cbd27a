import sys

from gpu_topics.cli import main

sys.exit(main())
