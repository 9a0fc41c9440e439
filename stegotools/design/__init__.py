"""Learning the parameters of a cost model from covers (Filler, Fridrich 2011)."""
