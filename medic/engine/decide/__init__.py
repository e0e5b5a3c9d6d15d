"""Pure rules: which fixes are possible, and who or what may approve them."""
