"""Times every command and page, on two sizes of input, beside the least work that its job needs."""
