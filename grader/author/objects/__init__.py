"""Plans the cases whose arguments or results are objects of the assignment's own classes."""
