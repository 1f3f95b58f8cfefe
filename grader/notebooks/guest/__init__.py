"""A notebook that is run from the top, with tests at places in it, as an imported assignment's is."""
