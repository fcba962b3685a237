"""`conjsym fit`: from data files to a table of posteriors."""
