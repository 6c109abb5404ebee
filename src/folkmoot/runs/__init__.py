"""How a run's rows become cases, wait for a round, and are paid for. `folkmoot.batch` is the front."""
