# The benchmark programs of this folder.
