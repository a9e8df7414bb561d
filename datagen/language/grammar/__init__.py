"""English to `Description`: words, tokens, noun phrases, clauses, references, and the formula that they state."""
