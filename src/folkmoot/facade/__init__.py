"""The objects that programs and the other fronts call. They put the working parts together."""
