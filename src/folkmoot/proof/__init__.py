"""What rechecks prove: drawing a sample, its result and certificate, and how far reviewers agree. No I/O."""
