"""`make soak`, as docs/endurance.md describes it."""
