"""Pure data: words, scenes, relations and descriptions. Nothing here renders, simulates or learns."""
