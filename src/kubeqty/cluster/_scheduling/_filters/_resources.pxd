# The module beside this is compiled as it stands: every fit calls it for every node.
