"""The machinery of the dual form: inner products, the plan of a fit, and the weights by pair."""
