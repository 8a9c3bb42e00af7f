"""Learning a rule for further cases, from a table of rules with priors."""
