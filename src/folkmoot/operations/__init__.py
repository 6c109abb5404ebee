"""The methods of `Council`, one feature to a file. `folkmoot.facade.council` joins them."""
