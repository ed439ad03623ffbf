"""Motion from and to files, and from the scripted operator."""
