"""The only code that imports bpy. It is loaded in worker processes alone."""
