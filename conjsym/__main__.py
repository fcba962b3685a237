"""`python -m conjsym`."""

from conjsym.cli import main

raise SystemExit(main())
