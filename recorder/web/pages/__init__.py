"""One module for each page. Each turns an `Asked` into an `Answer`, and knows nothing of HTTP."""
