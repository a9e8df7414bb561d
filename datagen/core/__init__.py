"""Pure data: words, predicates and scenes. Nothing here renders, simulates or learns."""
