"""`python -m hf_ted`, the form that `torchrun -m` and `accelerate launch -m` take."""

from .cli.main import main

raise SystemExit(main())
