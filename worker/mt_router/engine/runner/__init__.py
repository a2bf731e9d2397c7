"""`run-engines`: takes decisions from the engines' topics through their connectors to the result topic."""
