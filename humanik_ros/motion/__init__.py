"""Motion from files and from the scripted operator."""
