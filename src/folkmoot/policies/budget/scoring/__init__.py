"""Step 1 of the method: from the votes on a case to a probability for each of its options."""
